// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the values that a program wrote into a capture's. */
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"
#include "lib/why.h"
#include "report/collect/decode.h"
#include "report/collect/sql.h"

static struct capture_value unreadable(uint64_t why)
{
	return (struct capture_value){ .kind = CAPTURE_UNREADABLE,
				       .text = capture_string(filter_why(why)) };
}

/* Long division by ten, for as long as anything is left. */
static char *in_decimal(struct capture_text magnitude, bool negative)
{
	const size_t size = 3 * magnitude.len + sizeof("-0");
	unsigned char *bytes = memcpy(xzalloc(magnitude.len + 1), magnitude.data, magnitude.len);
	char *text = xzalloc(size), *start = text + size - 1;
	size_t len = magnitude.len;

	do {
		unsigned int rest = 0;

		for (size_t i = len; i--; rest %= 10) {
			rest = rest << 8 | bytes[i];
			bytes[i] = rest / 10;
		}
		*--start = '0' + rest;
		while (len && !bytes[len - 1])
			len--;
	} while (len);
	if (negative)
		*--start = '-';
	free(bytes);
	return memmove(text, start, strlen(start) + 1);
}

/* A cut must not leave the start of a character behind. */
static void trim(struct capture_text *text)
{
	for (size_t back = 1; back < 4 && back <= text->len; back++) {
		const unsigned char byte = text->data[text->len - back];

		if (byte >= 0xc0 && byte << back & 0x80)
			text->len -= back;
		if ((byte & 0xc0) != 0x80)
			break;
	}
}

/* Whatever it allocates goes in *@owned. */
static struct capture_value convert(const struct rprof_value *from, struct capture_text text,
				    char **owned)
{
	static const enum capture_value_kind kinds[] = {
		[RPROF_T_NIL] = CAPTURE_NIL,	   [RPROF_T_FALSE] = CAPTURE_FALSE,
		[RPROF_T_TRUE] = CAPTURE_TRUE,	   [RPROF_T_INTEGER] = CAPTURE_INTEGER,
		[RPROF_T_FLOAT] = CAPTURE_FLOAT,   [RPROF_T_STRING] = CAPTURE_STRING,
		[RPROF_T_SYMBOL] = CAPTURE_SYMBOL, [RPROF_T_CLASS] = CAPTURE_NAME,
		[RPROF_T_WORD] = CAPTURE_NAME,	   [RPROF_T_BIGNUM] = CAPTURE_NAME,
		[RPROF_T_OBJECT] = CAPTURE_OBJECT, [RPROF_T_ADDRESS] = CAPTURE_ADDRESS,
		[RPROF_T_SQL] = CAPTURE_STRING,
	};
	struct capture_value value = { .cut = text.len < from->text.len };

	if (!from->type || from->type >= ARRAY_SIZE(kinds))
		return unreadable(from->word);
	if (from->type == RPROF_T_BIGNUM && value.cut)
		return unreadable(RPROF_WHY_BUDGET);

	if (from->type == RPROF_T_BIGNUM)
		*owned = in_decimal(text, from->word);
	else if (from->type == RPROF_T_SQL)
		*owned = sql_scrub(text.data, text.len, from->word);
	else if ((from->type == RPROF_T_CLASS || from->type == RPROF_T_OBJECT) && !text.len)
		*owned = xasprintf("#<Class:0x%016llx>", from->word);
	else if (value.cut)
		trim(&text);

	value.kind = kinds[from->type];
	if (capture_value_has_text(value.kind))
		value.text = *owned ? capture_string(*owned) : text;
	else
		value.address = from->word; /* the same bits, whichever number it is */
	return value;
}

void filter_decode(struct filter_values *values, const void *encoded, size_t size,
		   filter_rodata_fn *rodata, void *data)
{
	const char *at = encoded;

	for (values->count = 0; values->count < RPROF_MAX_OUTPUTS; values->count++) {
		const struct rprof_value *from = (const struct rprof_value *)at;
		char **owned = &values->texts[values->count];
		struct capture_text text;

		if (size < sizeof(*from) || from->size < sizeof(*from) || from->size > size ||
		    from->size % 8)
			return;
		text.data = (const char *)from->words;
		text.len = from->text.len < RPROF_MAX_TEXT ? from->text.len : RPROF_MAX_TEXT;
		if (from->text.rodata != RPROF_NAME_COPIED)
			text.data = rodata ? rodata(data, from->text.rodata, text.len) : NULL;
		else if (text.len > from->size - sizeof(*from))
			return;

		*owned = NULL;
		values->values[values->count] = text.data ? convert(from, text, owned) :
							    unreadable(RPROF_WHY_MEMORY);
		at += from->size;
		size -= from->size;
	}
}

void filter_values_free(struct filter_values *values)
{
	while (values->count)
		free(values->texts[--values->count]);
}
