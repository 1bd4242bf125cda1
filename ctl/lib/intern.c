// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers distinct strings and distinct pairs. */
#include "lib/array.h"
#include "lib/hash.h"
#include "lib/intern.h"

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

uint32_t intern_pair(struct pair_table *table, uint32_t first, uint32_t second)
{
	const struct pair pair = { first, second };
	uint32_t *slot;

	_Static_assert(sizeof(pair) == sizeof(uint64_t), "a pair is one key");
	slots_make_room(&table->slots, table->pairs, table->count);
	slot = slots_find(&table->slots, table->pairs, slots_key(&pair, 0));
	if (!*slot) {
		array_append(table->pairs, table->count, pair);
		*slot = table->count;
	}
	return *slot - 1;
}

void pair_table_free(struct pair_table *table)
{
	free(table->pairs);
	free(table->slots.numbers);
	*table = (struct pair_table){};
}
