// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers distinct strings and distinct pairs. */
#include "util/array.h"
#include "util/hash.h"
#include "util/intern.h"

#define FIRST_NR_SLOTS 64

struct string_entry {
	UT_hash_handle hh;
	uint32_t number;
	char bytes[];
};

uint32_t intern_string(struct string_table *table, const void *bytes, size_t len)
{
	struct string_entry *entry;

	HASH_FIND(hh, table->entries, bytes, len, entry);
	if (!entry) {
		entry = xzalloc(sizeof(*entry) + len);
		entry->number = table->count++;
		memcpy(entry->bytes, bytes, len);
		HASH_ADD_KEYPTR(hh, table->entries, entry->bytes, len, entry);
	}
	return entry->number;
}

void string_table_free(struct string_table *table)
{
	struct string_entry *entry = table->entries, *next;

	HASH_CLEAR(hh, table->entries);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
	table->count = 0;
}

/*
 * Pairs are the nodes of call trees, and come by the million. Open addressing takes about 20
 * bytes for each, where uthash takes 80.
 */
static inline uint32_t *find_slot(const struct pair_table *table, struct pair pair)
{
	uint64_t hash =
		(((uint64_t)pair.first << 32 | pair.second) ^ table->seed) * GOLDEN_RATIO_64;

	for (hash = (hash ^ hash >> 32) * GOLDEN_RATIO_64 >> 32;; hash++) {
		uint32_t *slot = &table->slots[hash & (table->nr_slots - 1)];

		if (!*slot || !memcmp(&table->pairs[*slot - 1], &pair, sizeof(pair)))
			return slot;
	}
}

static void grow_slots(struct pair_table *table)
{
	free(table->slots);
	table->nr_slots = table->nr_slots ? 2 * table->nr_slots : FIRST_NR_SLOTS;
	table->slots = xzalloc(table->nr_slots * sizeof(*table->slots));
	/* With a fixed seed, a crafted capture could put all its pairs in one run of slots. */
	table->seed = now_ns() * GOLDEN_RATIO_64;
	for (uint32_t i = 0; i < table->count; i++)
		*find_slot(table, table->pairs[i]) = i + 1;
}

uint32_t intern_pair(struct pair_table *table, uint32_t first, uint32_t second)
{
	const struct pair pair = { first, second };
	uint32_t *slot;

	if (table->count >= table->nr_slots / 2)
		grow_slots(table);
	slot = find_slot(table, pair);
	if (!*slot) {
		array_append(table->pairs, table->count, pair);
		*slot = table->count;
	}
	return *slot - 1;
}

void pair_table_free(struct pair_table *table)
{
	free(table->pairs);
	free(table->slots);
	*table = (struct pair_table){};
}
