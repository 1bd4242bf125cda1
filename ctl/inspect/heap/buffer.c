// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds text, most of it JSON. */
#include <endian.h>

#include "inspect/heap/buffer.h"
#include "lib/base.h"
#include "lib/text.h"

#define LONGEST_ESCAPE sizeof("\\u0000")

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->room = 2 * buffer->room + more + 1;
	buffer->data = xreallocarray(buffer->data, buffer->room, 1);
}

#define DECADE(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

const char digit_pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4") DECADE("5")
	DECADE("6") DECADE("7") DECADE("8") DECADE("9");

#define SIXTEEN(high) DECADE(high) high "a" high "b" high "c" high "d" high "e" high "f"

const char hex_pairs[] = SIXTEEN("0") SIXTEEN("1") SIXTEEN("2") SIXTEEN("3") SIXTEEN("4")
	SIXTEEN("5") SIXTEEN("6") SIXTEEN("7") SIXTEEN("8") SIXTEEN("9") SIXTEEN("a") SIXTEEN("b")
		SIXTEEN("c") SIXTEEN("d") SIXTEEN("e") SIXTEEN("f");

struct stem stem_of(u64 address)
{
	struct stem stem = {};
	u64 rest = address / STEM_SPAN;

	stem.len = rest ? (67 - __builtin_clzll(rest)) / 4 : 0;
	for (char *at = stem.text + stem.len; rest; rest /= 16)
		*--at = hex_pairs[2 * (rest % 16) + 1];
	return stem;
}

char *write_long_number(char *to, u64 number)
{
	return mempcpy(write_number(to, number / 100), digit_pairs + number % 100 * 2, 2);
}

/* Writes what stands for the first character of @bytes, and returns how many it has. */
static size_t escape(char **to, const char *bytes, size_t len)
{
	const unsigned char byte = *bytes;
	uint32_t character;
	size_t size;

	if (byte == '"' || byte == '\\' || byte == '\n') {
		*(*to)++ = '\\';
		*(*to)++ = byte == '\n' ? 'n' : byte;
		return 1;
	}
	size = text_decode(bytes, len, &character);
	if (!size)
		*to += sprintf(*to, "\\\\x%02X", byte);
	else if (text_is_control(character))
		*to += sprintf(*to, "\\u%04x", (uint16_t)character);
	else
		*to = mempcpy(*to, bytes, size);
	return size ?: 1;
}

static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Copies the first bytes, as far as they need no escape. Returns how many. */
static size_t copy_plain_start(char *to, const char *from, size_t len)
{
	size_t at = 0;

	for (; at + sizeof(u64) <= len; at += sizeof(u64)) {
		const u64 word = le64toh(word_at(from + at));
		const u64 marks = bytes_ending_json(word) |
				  ((word | (word + EACH_BYTE)) & HIGH_BITS);

		memcpy(to + at, from + at, sizeof(word));
		if (marks)
			return at + __builtin_ctzll(marks) / 8U;
	}
	for (; at < len && is_plain(from[at]); at++)
		to[at] = from[at];
	return at;
}

void put_escaped(struct buffer *buffer, const char *bytes, size_t len)
{
	char *to = buffer_reserve(buffer, len * LONGEST_ESCAPE + 1);

	for (size_t at = 0; at < len;) {
		const size_t plain = copy_plain_start(to, bytes + at, len - at);

		to += plain;
		at += plain;
		if (at < len)
			at += escape(&to, bytes + at, len - at);
	}
	*to++ = '"';
	buffer->len = to - buffer->data;
}

void put_without_nuls(struct buffer *buffer, const char *bytes, size_t len)
{
	for (const char *nul; (nul = memchr(bytes, '\0', len)); bytes = nul + 1) {
		put_bytes(buffer, bytes, nul - bytes);
		put(buffer, "\\x00");
		len -= nul + 1 - bytes;
	}
	put_bytes(buffer, bytes, len);
}
