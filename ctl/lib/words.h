/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Works on eight or sixteen bytes of a text at once. */
#ifndef RPROF_LIB_WORDS_H
#define RPROF_LIB_WORDS_H

#include <string.h>

#include "lib/base.h"

#define EACH_BYTE 0x0101010101010101ULL
#define HIGH_BITS (0x80 * EACH_BYTE)

typedef int8_t vector __attribute__((__vector_size__(16)));
typedef uint8_t unsigned_vector __attribute__((__vector_size__(16)));
typedef uint64_t word_vector __attribute__((__vector_size__(16)));

static inline uint64_t word_at(const void *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/*
 * The high bit of each byte that is a quote, a backslash or a control character below the space.
 * The lowest of those bits is exact; a borrow may set others above it.
 */
static inline uint64_t bytes_ending_json(uint64_t word)
{
	/* Flipping one bit turns the quote into the byte that follows the control characters. */
	const uint64_t low = (word ^ 2 * EACH_BYTE) - 0x21 * EACH_BYTE;
	const uint64_t backslash = (word ^ '\\' * EACH_BYTE) - EACH_BYTE;

	return (low | backslash) & ~word & HIGH_BITS;
}

/* Whether any byte of @marks is set. */
static inline bool any_marked(vector marks)
{
	return ((word_vector)marks)[0] | ((word_vector)marks)[1];
}

#endif
