// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds JSON text. */
#include <endian.h>

#include "inspect/heap/buffer.h"
#include "lib/base.h"
#include "lib/text.h"

#define MAX_DIGITS 20
#define EACH_BYTE 0x0101010101010101ULL
#define LONGEST_ESCAPE sizeof("\\u0000")

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->room = 2 * buffer->room + more + 1;
	buffer->data = xreallocarray(buffer->data, buffer->room, 1);
}

void put_number(struct buffer *buffer, u64 number)
{
	char *start = buffer_reserve(buffer, MAX_DIGITS);
	size_t digits = 1;

	for (u64 rest = number / 10; rest; rest /= 10)
		digits++;
	buffer->len += digits;
	for (; digits--; number /= 10)
		start[digits] = '0' + number % 10;
}

/* Spreads the nibbles over the bytes of a word, and turns all eight into digits at once. */
static u64 eight_digits(u32 number)
{
	u64 word = number;

	word = (word | word << 16) & 0x0000ffff0000ffffULL;
	word = (word | word << 8) & 0x00ff00ff00ff00ffULL;
	word = (word | word << 4) & 15 * EACH_BYTE;
	word += '0' * EACH_BYTE + ((word + 6 * EACH_BYTE) >> 4 & EACH_BYTE) * ('a' - '0' - 10);
	return htobe64(word);
}

void put_address(struct buffer *buffer, u64 address)
{
	const unsigned int zeros = __builtin_clzll(address | 1) / 4, digits = 16 - zeros;
	const u64 number = address << 4 * zeros;
	const u64 text[] = { eight_digits(number >> 32), eight_digits(number) };
	char *start = mempcpy(buffer_reserve(buffer, MAX_DIGITS), "\"0x", 3);

	memcpy(start, text, sizeof(text));
	start[digits] = '"';
	buffer->len += digits + 4;
}

/* Writes what stands for the first character of @bytes, and returns how many it has. */
static size_t escape(char **to, const char *bytes, size_t len)
{
	const unsigned char byte = *bytes;
	uint32_t character;
	const size_t size = text_decode(bytes, len, &character);

	if (byte == '"' || byte == '\\' || byte == '\n') {
		*(*to)++ = '\\';
		*(*to)++ = byte == '\n' ? 'n' : byte;
	} else if (!size) {
		*to += sprintf(*to, "\\\\x%02X", byte);
	} else if (text_is_control(character)) {
		*to += sprintf(*to, "\\u%04x", (uint16_t)character);
	} else {
		*to = mempcpy(*to, bytes, size);
	}
	return size ?: 1;
}

void put_escaped(struct buffer *buffer, const char *bytes, size_t len)
{
	char *to = buffer_reserve(buffer, len * LONGEST_ESCAPE);

	for (size_t at = 0; at < len;) {
		const char byte = bytes[at];

		if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
			*to++ = bytes[at++];
		else
			at += escape(&to, bytes + at, len - at);
	}
	buffer->len = to - buffer->data;
}

const char *buffer_take(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	buffer->len = 0;
	return buffer->data;
}
