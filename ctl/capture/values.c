// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes a sample's values. */
#include "capture/cursor.h"
#include "capture/values.h"
#include "lib/base.h"

_Static_assert(CAPTURE_MAX_FIELDS <= 64, "a set of fields is a 64-bit mask");

struct capture_value get_value(struct cursor *in)
{
	const uint64_t tag = get_uint(in);
	const uint64_t kind = tag >> CAPTURE_VALUE_SHIFT;
	const bool has_text = tag & CAPTURE_VALUE_TEXT;
	struct capture_value value = { .cut = tag & CAPTURE_VALUE_CUT };

	if (has_text)
		value.text = get_text(in);
	else
		value.address = get_uint(in);

	/* A later release may have more kinds. */
	if (kind > CAPTURE_ADDRESS || capture_value_has_text(kind) != has_text)
		return (struct capture_value){ .kind = CAPTURE_UNREADABLE };
	value.kind = kind;
	if (kind == CAPTURE_INTEGER)
		value.integer = unzigzag(value.address);
	else if (has_text && kind != CAPTURE_UNREADABLE && !value.text.data)
		value.text.data = "";
	return value;
}

static struct cursor cursor_at(const struct capture_values *values)
{
	if (!values)
		return (struct cursor){};
	return (struct cursor){ values->bytes, values->bytes + values->size, NULL };
}

uint32_t capture_values(const struct capture_values *values, struct capture_value *out)
{
	struct cursor in = cursor_at(values);
	uint32_t count = 0;

	while (in.at != in.end)
		out[count++] = get_value(&in);
	return count;
}

struct capture_value capture_value_at(const struct capture_values *values, int field)
{
	struct cursor in = cursor_at(values);

	for (int i = 0; i <= field && in.at != in.end; i++) {
		const struct capture_value value = get_value(&in);

		if (i == field)
			return value;
	}
	return (struct capture_value){ .kind = CAPTURE_NIL };
}

struct capture_values *capture_values_copy(const struct capture_values *values)
{
	if (!values)
		return NULL;
	return memcpy(xreallocarray(NULL, sizeof(*values) + values->size, 1), values,
		      sizeof(*values) + values->size);
}

/* Puts a value that has no text in place of @fields, and of each value of the kind @also. */
static struct capture_values *replace(const struct capture_values *values, uint64_t fields,
				      int also, enum capture_value_kind kind, uint64_t number)
{
	struct cursor in = cursor_at(values);
	struct capture_values *copy;
	uint8_t *out;

	if (!values)
		return NULL;
	/* No value is shorter than a nil, and only one field gets anything longer. */
	copy = xreallocarray(NULL, sizeof(*copy) + values->size + CAPTURE_MAX_VARINT, 1);
	for (out = copy->bytes; in.at != in.end; fields >>= 1) {
		const uint8_t *start = in.at;

		if ((int)get_value(&in).kind == also || fields & 1)
			out = put_uint(put_uint(out, kind << CAPTURE_VALUE_SHIFT), number);
		else
			out = mempcpy(out, start, in.at - start);
	}
	copy->size = out - copy->bytes;
	return copy;
}

struct capture_values *capture_values_blank(const struct capture_values *values, uint64_t fields)
{
	return replace(values, fields, CAPTURE_ADDRESS, CAPTURE_NIL, 0);
}

struct capture_values *capture_values_moved(const struct capture_values *values, int field,
					    uint64_t address)
{
	return replace(values, field < 0 ? 0 : 1ULL << field, -1, CAPTURE_ADDRESS, address);
}
