// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Any bytes become valid, harmless text, and JSON that a parser takes. */
#include <iconv.h>
#include <yajl/yajl_tree.h>

#include "lib/base.h"
#include "lib/json.h"
#include "lib/text.h"

#include "harness.h"

#define ROUNDS 20000
#define MAX_LEN 24

/* glibc's decoder is the reference. */
static bool is_utf8(const char *bytes, size_t len)
{
	static iconv_t decoder;
	char wide[16 * MAX_LEN], *out = wide, *in = (char *)bytes;
	size_t room = sizeof(wide);

	if (!decoder)
		decoder = iconv_open("UTF-32LE", "UTF-8");
	return iconv(decoder, &in, &len, &out, &room) != (size_t)-1;
}

/* Mostly the bytes at the edges of UTF-8's ranges; never a backslash. */
static size_t random_bytes(char *bytes, unsigned int *seed)
{
	static const char edges[] = "\0\n\x1b ;a\x7f\x80\x8f\x90\x9b\x9f\xa0\xae\xbe\xbf"
				    "\xc0\xc1\xc2\xdf\xe0\xe2\xed\xef\xf0\xf4\xf5\xff";
	const size_t len = rand_r(seed) % MAX_LEN;

	for (size_t i = 0; i < len; i++) {
		bytes[i] = rand_r(seed) % 4 ? edges[rand_r(seed) % (sizeof(edges) - 1)] :
					      rand_r(seed);
		if (bytes[i] == '\\')
			bytes[i] = '/';
	}
	return len;
}

/* Undoes each \xNN in place, and returns the new length. */
static size_t unescape(char *text, size_t len)
{
	size_t out = 0;

	for (size_t at = 0; at < len; at++, out++) {
		if (text[at] == '\\') {
			text[out] = strtoul((char[]){ text[at + 2], text[at + 3], 0 }, NULL, 16);
			at += 3;
		} else {
			text[out] = text[at];
		}
	}
	return out;
}

TEST(examples)
{
	static const struct {
		const char *bytes, *utf8, *terminal;
	} examples[] = {
		{ "", "", "" },
		{ "Größe#計算🚀", "Größe#計算🚀", "Größe#計算🚀" },
		{ "caf\xe9", "caf\\xE9", "caf\\xE9" },
		{ "é\xe6\x97.rb", "é\\xE6\\x97.rb", "é\\xE6\\x97.rb" },
		{ "\xc0\xaf", "\\xC0\\xAF", "\\xC0\\xAF" },
		{ "\xed\xa0\x80", "\\xED\\xA0\\x80", "\\xED\\xA0\\x80" },
		{ "\xf4\x90\x80\x80", "\\xF4\\x90\\x80\\x80", "\\xF4\\x90\\x80\\x80" },
		{ "\x1b[2J\n\x7f", "\x1b[2J\n\x7f", "\\x1B[2J\\x0A\\x7F" },
		{ "\xc2\x9b", "\xc2\x9b", "\\xC2\\x9B" },
		{ "\xe2\x80\xae", "\xe2\x80\xae", "\\xE2\\x80\\xAE" },
		{ "\xef\xbf\xbf", "\xef\xbf\xbf", "\\xEF\\xBF\\xBF" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		const size_t len = strlen(examples[i].bytes);
		size_t utf8_len;
		char *utf8 = text_as_utf8(examples[i].bytes, len, &utf8_len);
		char *terminal = text_for_terminal(examples[i].bytes, len);

		ASSERT_STREQ(examples[i].utf8, utf8);
		ASSERT_EQ(strlen(examples[i].utf8), utf8_len);
		ASSERT_STREQ(examples[i].terminal, terminal);
		free(utf8);
		free(terminal);
	}
}

TEST(the_result_is_utf8_and_keeps_every_byte)
{
	unsigned int seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		char bytes[MAX_LEN];
		const size_t len = random_bytes(bytes, &seed);
		size_t text_len;
		char *text = text_as_utf8(bytes, len, &text_len);

		ASSERT_TRUE(is_utf8(text, text_len));
		ASSERT_EQ(is_utf8(bytes, len), text_len == len);
		ASSERT_EQ(len, unescape(text, text_len));
		ASSERT_EQ(0, memcmp(bytes, text, len));
		free(text);
	}
}

TEST(controls_and_reserved_characters_never_get_through)
{
	unsigned int seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		char bytes[MAX_LEN];
		const size_t len = random_bytes(bytes, &seed);
		char *text = text_without(bytes, len, "; ");

		ASSERT_TRUE(is_utf8(text, strlen(text)));
		for (const uint8_t *at = (uint8_t *)text; *at; at++) {
			ASSERT_TRUE(*at > ' ' && *at != ';' && *at != 0x7f);
			ASSERT_FALSE(at[0] == 0xc2 && at[1] < 0xa0);
		}
		ASSERT_EQ(len, unescape(text, strlen(text)));
		ASSERT_EQ(0, memcmp(bytes, text, len));
		free(text);
	}
}

TEST(json_has_one_value_a_line)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	struct json *json = json_new(out);

	json_object(json, NULL);
	json_uint(json, "max", UINT64_MAX);
	json_array(json, "list");
	json_int(json, NULL, -1);
	json_string(json, NULL, NULL);
	json_bytes(json, NULL, "\"\0\xff\x7f\xc2\x9bé", 8);
	json_verbatim(json, NULL, "{}", 2);
	json_array_end(json);
	json_object_end(json);
	json_end_line(json);
	json_string(json, NULL, "next");
	json_end_line(json);
	json_free(json);
	fclose(out);

	ASSERT_STREQ(
		"{\"max\":18446744073709551615,\"list\":[-1,null,\"\\\"\\u0000\\\\xFF\\u007F\\u009Bé\",{}]}\n\"next\"\n",
		text);
	free(text);
}

TEST(a_parser_gets_any_string_back)
{
	unsigned int seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		char bytes[MAX_LEN], *text, *expected;
		const size_t len = random_bytes(bytes, &seed);
		size_t text_len;
		FILE *out = open_memstream(&text, &text_len);
		struct json *json = json_new(out);
		yajl_val parsed;

		json_bytes(json, NULL, bytes, len);
		json_free(json);
		fclose(out);

		expected = text_as_utf8(bytes, len, &text_len);
		parsed = yajl_tree_parse(text, NULL, 0);
		ASSERT_TRUE(YAJL_IS_STRING(parsed));
		ASSERT_EQ(0, memcmp(expected, parsed->u.string, text_len + 1));
		yajl_tree_free(parsed);
		free(expected);
		free(text);
	}
}

TEST_HARNESS_MAIN
