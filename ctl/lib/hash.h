/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* uthash, with allocation that cannot fail and a quicker, keyed hash. */
#ifndef RPROF_LIB_HASH_H
#define RPROF_LIB_HASH_H

#include <string.h>

#include <rprof/record.h>

#include "lib/base.h"

/* Random, so that no target or file can choose names that collide. */
extern uint64_t hash_key;

/* A word at a time: uthash's own takes six instructions for each byte of a path. */
static inline uint32_t hash_bytes(const uint8_t *bytes, size_t len)
{
	uint64_t hash = hash_key + len, word;

	for (; len >= sizeof(word); len -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = rprof_hash(hash, word);
	}
	for (word = 0; len; len--)
		word = word << 8 | *bytes++;
	return rprof_hash(hash, word) * GOLDEN_RATIO_64 >> 32;
}

#define HASH_FUNCTION(key, len, hash) ((hash) = hash_bytes((const uint8_t *)(key), len))
#define uthash_malloc(size) xzalloc(size)
#include <uthash.h>

#endif
