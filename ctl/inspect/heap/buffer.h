/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Builds text. It does without stdio and yajl, which would cost more than reading the heap. */
#ifndef RPROF_INSPECT_HEAP_BUFFER_H
#define RPROF_INSPECT_HEAP_BUFFER_H

#include "base/port.h"
#include "lib/words.h"

/* A zeroed one is empty. */
struct buffer {
	char *data;
	size_t len, room;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Returns the end, with room for @more bytes after it. */
static __always_inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (unlikely(buffer->len + more >= buffer->room))
		buffer_grow(buffer, more);
	return buffer->data + buffer->len;
}

/* Adds @len bytes, for the caller to fill. */
static __always_inline char *buffer_extend(struct buffer *buffer, size_t len)
{
	char *end = buffer_reserve(buffer, len);

	buffer->len += len;
	return end;
}

static __always_inline void put_bytes(struct buffer *buffer, const char *bytes, size_t len)
{
	memcpy(buffer_extend(buffer, len), bytes, len);
}

static __always_inline void put(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

/* A text that is copied with no call. */
struct phrase {
	char text[47];
	u8 len;
};

#define PHRASE(literal)                      \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

/* It writes a whole struct phrase, and returns the end of the text. */
static __always_inline char *write_phrase(char *to, const struct phrase *phrase)
{
	memcpy(to, phrase, sizeof(*phrase));
	return to + phrase->len;
}

static __always_inline void put_phrase(struct buffer *buffer, const struct phrase *phrase)
{
	const size_t len = buffer->len + phrase->len;

	memcpy(buffer_reserve(buffer, sizeof(*phrase)), phrase, sizeof(*phrase));
	buffer->len = len;
}

static __always_inline char *write_text(char *to, const char *text)
{
	return mempcpy(to, text, strlen(text));
}

/* These write at most this many bytes, and return the end of their text. */
#define MAX_NUMBER_BYTES 20

extern const char digit_pairs[];

char *write_long_number(char *to, u64 number);

static __always_inline char *write_number(char *to, u64 number)
{
	if (number >= 100)
		return write_long_number(to, number);
	if (number >= 10)
		return mempcpy(to, digit_pairs + 2 * number, 2);
	*to = '0' + number;
	return to + 1;
}

/* All but the last four digits of the addresses that share those. */
struct stem {
	char text[15];
	u8 len;
};

#define STEM_SPAN 65536

struct stem stem_of(u64 address);

extern const char hex_pairs[];

/* In hexadecimal, with no 0x. */
static __always_inline char *write_address(char *to, const struct stem *stem, u64 address)
{
	char *end = to + stem->len;

	memcpy(to, stem, sizeof(*stem));
	memcpy(end, hex_pairs + 2 * (address >> 8 & 0xff), 2);
	memcpy(end + 2, hex_pairs + 2 * (address & 0xff), 2);
	return end + 4;
}

static __always_inline void put_counted(struct buffer *buffer, const char *before, u64 number)
{
	char *to = buffer_reserve(buffer, strlen(before) + MAX_NUMBER_BYTES);

	to = write_number(write_text(to, before), number);
	buffer->len = to - buffer->data;
}

static inline void put_number(struct buffer *buffer, u64 number)
{
	put_counted(buffer, "", number);
}

/* @before must end in the opening quote and the 0x. */
static __always_inline void put_addressed(struct buffer *buffer, const char *before,
					  const struct stem *stem, u64 address)
{
	char *to = buffer_reserve(buffer, strlen(before) + MAX_NUMBER_BYTES);

	to = write_address(write_text(to, before), stem, address);
	*to++ = '"';
	buffer->len = to - buffer->data;
}

/*
 * As the rest of a JSON string, unless some byte is not ASCII or would have to be escaped. It is the
 * copy that is tested, since that can be padded to whole vectors.
 */
static __always_inline bool put_if_plain(struct buffer *buffer, const char *bytes, size_t len)
{
	const vector spaces = ' ' + (vector){};
	char *at = buffer_reserve(buffer, len + sizeof(vector));
	char *end = mempcpy(at, bytes, len);
	vector text, plain = ~(vector){};

	memcpy(end, &spaces, sizeof(spaces));
	for (; at < end; at += sizeof(text)) {
		memcpy(&text, at, sizeof(text));
		/* From DEL on, one more is below zero. */
		plain &= (vector)((unsigned_vector)text + 1) > ' ';
		plain &= ~((text == '"') | (text == '\\'));
	}
	if (any_marked(~plain))
		return false;
	*end = '"';
	buffer->len = end + 1 - buffer->data;
	return true;
}

/* As the rest of a JSON string, with its last quote. A byte that is not UTF-8 becomes \xNN. */
void put_escaped(struct buffer *buffer, const char *bytes, size_t len);
/* As they are, but for a NUL, which becomes \x00. */
void put_without_nuls(struct buffer *buffer, const char *bytes, size_t len);

/* Ends the text with a NUL and empties the buffer. The text lasts until the next put. */
static inline const char *buffer_take(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	buffer->len = 0;
	return buffer->data;
}

#endif
