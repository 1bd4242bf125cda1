/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Builds JSON text. It does without stdio and yajl, which would cost more than reading the heap. */
#ifndef RPROF_INSPECT_HEAP_BUFFER_H
#define RPROF_INSPECT_HEAP_BUFFER_H

#include "base/port.h"

/* A zeroed one is empty. */
struct buffer {
	char *data;
	size_t len, room;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Returns the end, with room for @more bytes after it. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (unlikely(buffer->room - buffer->len <= more))
		buffer_grow(buffer, more);
	return buffer->data + buffer->len;
}

static __always_inline void put_bytes(struct buffer *buffer, const char *bytes, size_t len)
{
	memcpy(buffer_reserve(buffer, len), bytes, len);
	buffer->len += len;
}

static __always_inline void put(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

void put_number(struct buffer *buffer, u64 number);
/* In quotes. */
void put_address(struct buffer *buffer, u64 address);
/* As the inside of a JSON string. A byte that is not valid UTF-8 becomes \xNN. */
void put_escaped(struct buffer *buffer, const char *bytes, size_t len);

/* These add a member to a JSON object that has some. @key is a literal, and @text is escaped. */
#define put_key(buffer, key) put(buffer, ", \"" key "\":")

#define put_count(buffer, key, count) (put_key(buffer, key), put_number(buffer, count))

#define put_string(buffer, key, text) \
	(put(buffer, ", \"" key "\":\""), put(buffer, text), put(buffer, "\""))

#define put_if(buffer, key, truth) ((truth) ? put(buffer, ", \"" key "\":true") : (void)0)

/* Ends the text with a NUL and empties the buffer. The text lasts until the next put. */
const char *buffer_take(struct buffer *buffer);

#endif
