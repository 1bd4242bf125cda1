// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns a target's bytes into text. */
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"
#include "lib/text.h"
#include "lib/words.h"

#define ESCAPE_SIZE (sizeof("\\xNN") - 1)

/* mbrtowc() will not do: it depends on the locale, and accepts code points beyond Unicode's. */
size_t text_decode(const char *bytes, size_t len, uint32_t *character)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *in = (const uint8_t *)bytes;
	uint32_t value;
	size_t size;

	if (!len)
		return 0;
	if (in[0] < 0x80) {
		*character = in[0];
		return 1;
	}
	if (in[0] < 0xc0 || in[0] >= 0xf8)
		return 0;
	size = in[0] < 0xe0 ? 2 : in[0] < 0xf0 ? 3 : 4;
	if (size > len)
		return 0;

	value = in[0] & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((in[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (in[i] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return size;
}

bool text_is_ascii(const char *bytes, size_t len)
{
	uint64_t all = 0;

	if (len < sizeof(all)) {
		while (len--)
			all |= (unsigned char)bytes[len];
		return !(all & HIGH_BITS);
	}
	for (size_t at = 0; at + sizeof(all) < len; at += sizeof(all))
		all |= word_at(bytes + at);
	return !((all | word_at(bytes + len - sizeof(all))) & HIGH_BITS);
}

bool text_is_control(uint32_t character)
{
	switch (character) {
	case 0x00 ... 0x1f: /* C0 */
	case 0x7f ... 0x9f: /* DEL and C1 */
	case 0x2028 ... 0x202e: /* line separators, bidirectional embeddings and overrides */
	case 0x2066 ... 0x2069: /* bidirectional isolates */
	case 0xfffe ... 0xffff: /* forbidden in XML */
		return true;
	default:
		return false;
	}
}

static bool is_reserved(uint32_t character, const char *reserved)
{
	return text_is_control(character) || (character < 0x80 && strchr(reserved, character));
}

/* A NULL @reserved keeps every valid character, even the controls. */
static char *escape(const char *bytes, size_t len, const char *reserved, size_t *out_len)
{
	static const char digits[] = "0123456789ABCDEF";
	char *text = xreallocarray(NULL, len + 1, ESCAPE_SIZE);
	char *out = text;

	for (size_t at = 0; at < len;) {
		uint32_t character;
		size_t size = text_decode(bytes + at, len - at, &character);

		if (size && !(reserved && is_reserved(character, reserved))) {
			out = mempcpy(out, bytes + at, size);
			at += size;
			continue;
		}
		/* The rest of a reserved character is invalid alone, so it follows suit. */
		*out++ = '\\';
		*out++ = 'x';
		*out++ = digits[(uint8_t)bytes[at] >> 4];
		*out++ = digits[bytes[at++] & 0xf];
	}
	*out = '\0';
	if (out_len)
		*out_len = out - text;
	return xreallocarray(text, out - text + 1, 1);
}

char *text_as_utf8(const char *bytes, size_t len, size_t *out_len)
{
	return escape(bytes, len, NULL, out_len);
}

char *text_for_terminal(const char *bytes, size_t len)
{
	return escape(bytes, len, "", NULL);
}

char *text_without(const char *bytes, size_t len, const char *reserved)
{
	return escape(bytes, len, reserved, NULL);
}

char *list_append(char *list, const char *item)
{
	char *longer = list ? xasprintf("%s, %s", list, item) : xstrdup(item);

	free(list);
	return longer;
}

bool address_parse(const char *text, size_t len, uint64_t *address)
{
	size_t at = len > 2 && text[0] == '0' && (text[1] | ' ') == 'x' ? 2 : 0;
	uint64_t value = 0;

	if (at == len || len - at > 2 * sizeof(value))
		return false;
	for (; at < len; at++) {
		const unsigned int digit = text[at] - '0', letter = (text[at] | ' ') - 'a';

		if (digit > 9 && letter > 5)
			return false;
		value = value << 4 | (digit <= 9 ? digit : letter + 10);
	}
	*address = value;
	return true;
}

void text_put(FILE *out, const char *string)
{
	char *text = text_for_terminal(string, strlen(string));

	fputs(text, out);
	free(text);
}

void text_put_json(FILE *out, const char *string)
{
	size_t len, size;
	char *text;

	if (!string) {
		fputs("null", out);
		return;
	}
	text = text_as_utf8(string, strlen(string), &len);
	fputc('"', out);
	for (size_t at = 0; at < len; at += size) {
		uint32_t character = 0;

		size = text_decode(text + at, len - at, &character) ?: 1;
		if (text_is_control(character))
			fprintf(out, "\\u%04X", character);
		else if (character == '"' || character == '\\')
			fprintf(out, "\\%c", character);
		else
			fwrite(text + at, 1, size, out);
	}
	fputc('"', out);
	free(text);
}
