// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes JSON through yajl. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "lib/base.h"
#include "lib/json.h"
#include "lib/text.h"

struct json {
	yajl_gen gen;
	FILE *out;
	bool in_string;
};

/* yajl escapes C0 alone, and a terminal obeys other controls too. It never splits a character. */
static void print_string(FILE *out, const char *text, size_t len)
{
	size_t size;

	for (size_t at = 0; at < len; at += size) {
		uint32_t character = 0;

		size = text_decode(text + at, len - at, &character) ?: 1;
		if (text_is_control(character))
			fprintf(out, "\\u%04" PRIX32, character);
		else
			fwrite_unlocked(text + at, 1, size, out);
	}
}

static void print(void *context, const char *text, size_t len)
{
	const struct json *json = context;

	if (json->in_string)
		print_string(json->out, text, len);
	else
		fwrite_unlocked(text, 1, len, json->out);
}

static void *allocate(void *context, size_t size)
{
	return xzalloc(size);
}

static void *reallocate(void *context, void *memory, size_t size)
{
	return xreallocarray(memory, size, 1);
}

static void release(void *context, void *memory)
{
	free(memory);
}

const yajl_alloc_funcs json_memory = { allocate, reallocate, release, NULL };

struct json *json_new(FILE *out)
{
	struct json *json = xzalloc(sizeof(*json));

	json->out = out;
	json->gen = yajl_gen_alloc(&json_memory);
	yajl_gen_config(json->gen, yajl_gen_print_callback, print, json);
	return json;
}

void json_free(struct json *json)
{
	yajl_gen_free(json->gen);
	free(json);
}

static void put_key(struct json *json, const char *key)
{
	if (key)
		yajl_gen_string(json->gen, (const unsigned char *)key, strlen(key));
}

void json_object(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_map_open(json->gen);
}

void json_object_end(struct json *json)
{
	yajl_gen_map_close(json->gen);
}

void json_array(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_array_open(json->gen);
}

void json_array_end(struct json *json)
{
	yajl_gen_array_close(json->gen);
}

void json_verbatim(struct json *json, const char *key, const char *value, size_t len)
{
	put_key(json, key);
	/* yajl copies a number's text without looking at it. */
	yajl_gen_number(json->gen, value, len);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	put_key(json, key);
	yajl_gen_integer(json->gen, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	char digits[sizeof("18446744073709551615")];

	json_verbatim(json, key, digits, snprintf(digits, sizeof(digits), "%" PRIu64, value));
}

void json_bytes(struct json *json, const char *key, const char *bytes, size_t len)
{
	char *text;

	put_key(json, key);
	if (!bytes) {
		yajl_gen_null(json->gen);
		return;
	}
	text = text_as_utf8(bytes, len, &len);
	json->in_string = true;
	yajl_gen_string(json->gen, (const unsigned char *)text, len);
	json->in_string = false;
	free(text);
}

void json_string(struct json *json, const char *key, const char *string)
{
	json_bytes(json, key, string, string ? strlen(string) : 0);
}

void json_end_line(struct json *json)
{
	yajl_gen_reset(json->gen, "\n");
}
