// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Spells values, for people and as JSON. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lib/base.h"
#include "lib/text.h"
#include "report/profile/value.h"

/* Where Float#to_s changes to an exponent; a number with a fraction is never too large. */
#define SMALLEST_EXPONENT (-4)
#define LARGEST_EXPONENT 14

#define ELLIPSIS "..."

/* The fewest digits that give @real back, laid out as Ruby does. */
static char *float_text(double real)
{
	char text[sizeof("-1.2345678901234567e-308")];
	int decimals, exponent;
	char *e;

	if (isnan(real))
		return xstrdup("NaN");
	if (isinf(real))
		return xstrdup(real < 0 ? "-Infinity" : "Infinity");
	for (decimals = 0; decimals < DBL_DECIMAL_DIG; decimals++) {
		snprintf(text, sizeof(text), "%.*e", decimals, real);
		if (strtod(text, NULL) == real)
			break;
	}
	e = strchr(text, 'e');
	exponent = atoi(e + 1);
	if (exponent < SMALLEST_EXPONENT || (exponent > LARGEST_EXPONENT && decimals <= exponent))
		return xasprintf("%.*s%s%s", (int)(e - text), text, decimals ? "" : ".0", e);
	return xasprintf("%.*f", decimals > exponent ? decimals - exponent : 1, real);
}

static char *wrap(const char *before, const struct capture_value *value, const char *after)
{
	char *safe = text_for_terminal(value->text.data, value->text.len);
	char *text = xasprintf("%s%s%s%s", before, safe, after, value->cut ? ELLIPSIS : "");

	free(safe);
	return text;
}

static char *string_text(const struct capture_value *value)
{
	struct capture_value escaped = *value;
	char *bytes = xreallocarray(NULL, value->text.len + 1, 2);
	char *out = bytes, *text;

	for (size_t i = 0; i < value->text.len; i++) {
		static const char special[] = "\"\\\n\t\r", letters[] = "\"\\ntr";
		const char *found = memchr(special, value->text.data[i], strlen(special));

		if (found)
			*out++ = '\\';
		*out++ = found ? letters[found - special] : value->text.data[i];
	}
	escaped.text = (struct capture_text){ bytes, out - bytes };
	text = wrap("\"", &escaped, "\"");
	free(bytes);
	return text;
}

char *value_text(const struct capture_value *value)
{
	switch (value->kind) {
	case CAPTURE_NIL:
		return xstrdup("nil");
	case CAPTURE_TRUE:
		return xstrdup("true");
	case CAPTURE_FALSE:
		return xstrdup("false");
	case CAPTURE_INTEGER:
		return xasprintf("%" PRId64, value->integer);
	case CAPTURE_FLOAT:
		return float_text(value->real);
	case CAPTURE_STRING:
		return string_text(value);
	case CAPTURE_SYMBOL:
		return wrap(":", value, "");
	case CAPTURE_NAME:
		return wrap("", value, "");
	case CAPTURE_OBJECT:
		return wrap("#<", value, ">");
	case CAPTURE_ADDRESS:
		return xasprintf("0x%" PRIx64, value->address);
	default:
		return value->text.len ? wrap("(unreadable: ", value, ")") :
					 xstrdup("(unreadable)");
	}
}

char *value_plain(const struct capture_value *value)
{
	return value->kind == CAPTURE_STRING ? wrap("", value, "") : value_text(value);
}

static void json_text(struct json *json, const struct capture_value *value)
{
	const struct capture_text text = value->text;
	char *marked;

	if (!value->cut) {
		json_bytes(json, NULL, text.data, text.len);
		return;
	}
	marked = xreallocarray(NULL, text.len + sizeof(ELLIPSIS), 1);
	memcpy(mempcpy(marked, text.data, text.len), ELLIPSIS, sizeof(ELLIPSIS));
	json_bytes(json, NULL, marked, text.len + strlen(ELLIPSIS));
	free(marked);
}

static void json_value(struct json *json, const struct capture_value *value)
{
	const enum capture_value_kind kind = value->kind;
	char *text;

	if (kind == CAPTURE_NIL) {
		json_string(json, NULL, NULL);
	} else if (kind == CAPTURE_INTEGER) {
		json_int(json, NULL, value->integer);
	} else if (kind == CAPTURE_STRING || kind == CAPTURE_SYMBOL || kind == CAPTURE_NAME) {
		json_text(json, value);
	} else if (kind == CAPTURE_UNREADABLE) {
		/* An object, since no value that was read is one. */
		json_object(json, NULL);
		json_bytes(json, "unreadable", value->text.data ?: "", value->text.len);
		json_object_end(json);
	} else {
		text = value_text(value);
		if (kind == CAPTURE_TRUE || kind == CAPTURE_FALSE ||
		    (kind == CAPTURE_FLOAT && isfinite(value->real)))
			json_verbatim(json, NULL, text, strlen(text));
		else
			json_string(json, NULL, text);
		free(text);
	}
}

void json_fields(struct json *json, const struct capture_event *event,
		 const struct capture_values *values)
{
	struct capture_value decoded[CAPTURE_MAX_FIELDS];
	const uint32_t count = capture_values(values, decoded);

	for (uint32_t i = 0; i < count; i++) {
		/* Inside an object, every other string is a key. */
		json_bytes(json, NULL, event->fields[i].data, event->fields[i].len);
		json_value(json, &decoded[i]);
	}
}
