/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An index into an array of distinct keys of eight bytes, which come by the million. With open
 * addressing, and at most half full, it takes 8 to 16 bytes for each, where uthash takes 80.
 */
#ifndef RPROF_LIB_SLOTS_H
#define RPROF_LIB_SLOTS_H

#include <string.h>

#include "lib/base.h"

/* A zeroed one is empty. */
struct slots {
	uint32_t *numbers; /* a key's place in the array plus one, or 0; the owner frees this */
	unsigned int bits;
	uint64_t multiplier;
};

static inline uint64_t slots_key(const void *keys, size_t number)
{
	uint64_t key;

	memcpy(&key, keys + number * sizeof(key), sizeof(key));
	return key;
}

/* The slot that has @key's number, or that is to get it. The index must not be empty. */
static inline uint32_t *slots_find(const struct slots *slots, const void *keys, uint64_t key)
{
	const size_t mask = ((size_t)1 << slots->bits) - 1;
	const uint64_t mixed = key * slots->multiplier;
	size_t at = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64 >> (64 - slots->bits);

	while (slots->numbers[at] && slots_key(keys, slots->numbers[at] - 1) != key)
		at = (at + 1) & mask;
	return &slots->numbers[at];
}

void slots_grow(struct slots *slots, const void *keys, uint32_t count);

/* Makes room for one key more than the @count in @keys. */
static inline void slots_make_room(struct slots *slots, const void *keys, uint32_t count)
{
	if (!slots->numbers || count >> (slots->bits - 1))
		slots_grow(slots, keys, count);
}

#endif
