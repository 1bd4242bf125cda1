/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Maps words to numbers, for what the collector looks up with each sample. A key lies beside its number,
 * so a search touches one cache line, where an address_table takes two and its user's array a third.
 */
#ifndef RPROF_LIB_WORD_MAP_H
#define RPROF_LIB_WORD_MAP_H

#include "lib/hash.h"

struct word_slot {
	uint64_t key;
	uint32_t value; /* 0 in an empty one */
} __attribute__((__packed__, __aligned__(4)));

/* It is at most half full. */
struct word_map {
	struct word_slot *slots;
	size_t mask;
	uint32_t count;
};

/* Three pages, which do for the names of a small program. */
#define WORD_MAP_FEW 512

/* With room for this many @keys at first, which is a power of two. */
struct word_map word_map_new(size_t keys);
void word_map_free(struct word_map *map);
void word_map_grow(struct word_map *map);

static inline struct word_slot *word_map_slot(const struct word_map *map, uint64_t key)
{
	size_t at = rprof_hash(hash_key, key) & map->mask;

	while (map->slots[at].key != key && map->slots[at].value)
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

/* 0 if it has no such key. */
static inline uint32_t word_map_get(const struct word_map *map, uint64_t key)
{
	return word_map_slot(map, key)->value;
}

/* Gives a key that it lacks @value, which is not 0. Returns the value that the key has then. */
static inline uint32_t word_map_add(struct word_map *map, uint64_t key, uint32_t value)
{
	struct word_slot *slot = word_map_slot(map, key);

	if (slot->value)
		return slot->value;
	*slot = (struct word_slot){ key, value };
	if (++map->count > map->mask / 2)
		word_map_grow(map);
	return value;
}

#endif
