// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers distinct strings, addresses and pairs. */
#include <stdlib.h>

#include "lib/hash.h"
#include "lib/intern.h"

#define FIRST_BITS 6

struct string_entry {
	UT_hash_handle hh;
	uint32_t number;
	char bytes[] __attribute__((aligned(8))); /* which may be a structure */
};

uint64_t hash_key;

static __attribute__((__constructor__)) void choose_key(void)
{
	hash_key = random_bits();
}

uint32_t string_find(const struct string_table *table, const void *bytes, size_t len)
{
	const struct string_entry *entry;

	HASH_FIND(hh, table->entries, bytes, len, entry);
	return entry ? entry->number : ADDRESS_UNKNOWN;
}

uint32_t intern_string(struct string_table *table, const void *bytes, size_t len)
{
	const uint32_t number = string_find(table, bytes, len);
	struct string_entry *entry;

	if (number != ADDRESS_UNKNOWN)
		return number;
	entry = xzalloc(sizeof(*entry) + len + 1);
	entry->number = table->count;
	array_append(table->strings, table->count, memcpy(entry->bytes, bytes, len));
	HASH_ADD_KEYPTR(hh, table->entries, entry->bytes, len, entry);
	return entry->number;
}

uint32_t intern_text(struct string_table *table, const char *text)
{
	return intern_string(table, text, strlen(text));
}

void string_table_free(struct string_table *table)
{
	HASH_CLEAR(hh, table->entries);
	for (uint32_t i = 0; i < table->count; i++)
		free(table->strings[i] - offsetof(struct string_entry, bytes));
	free(table->strings);
	*table = (struct string_table){};
}

static inline uint64_t key_at(const void *keys, size_t number)
{
	uint64_t key;

	memcpy(&key, keys + number * sizeof(key), sizeof(key));
	return key;
}

/* The slot that has @key's number, or that is to get it. The index must not be empty. */
static inline uint32_t *find_slot(const struct slots *slots, const void *keys, uint64_t key)
{
	const size_t mask = ((size_t)1 << slots->bits) - 1;
	const uint64_t mixed = key * slots->multiplier;
	size_t at = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64 >> (64 - slots->bits);

	while (slots->numbers[at] && key_at(keys, slots->numbers[at] - 1) != key)
		at = (at + 1) & mask;
	return &slots->numbers[at];
}

static __attribute__((__noinline__)) void grow(struct slots *slots, const void *keys,
					       uint32_t count)
{
	slots->bits = slots->numbers ? slots->bits + 1 : FIRST_BITS;
	/* Unforeseeable, so that no file can be made to collide. */
	slots->multiplier = random_bits() | 1;
	free(slots->numbers);
	slots->numbers = xzalloc(sizeof(*slots->numbers) << slots->bits);
	for (uint32_t i = 0; i < count; i++)
		*find_slot(slots, keys, key_at(keys, i)) = i + 1;
}

/* The number of @key among the @count in @keys. A new one gets @count, and must be appended. */
static inline uint32_t number_of(struct slots *slots, const void *keys, uint32_t count,
				 uint64_t key)
{
	uint32_t *slot;

	if (!slots->numbers || count >> (slots->bits - 1))
		grow(slots, keys, count);
	slot = find_slot(slots, keys, key);
	if (!*slot)
		*slot = count + 1;
	return *slot - 1;
}

uint32_t address_intern(struct address_table *table, uint64_t address)
{
	const uint32_t number = number_of(&table->slots, table->addresses, table->count, address);

	if (number == table->count)
		array_append(table->addresses, table->count, address);
	return number;
}

uint32_t address_find(const struct address_table *table, uint64_t address)
{
	if (!table->slots.numbers)
		return ADDRESS_UNKNOWN;
	return *find_slot(&table->slots, table->addresses, address) - 1;
}

void address_table_free(struct address_table *table)
{
	free(table->addresses);
	free(table->slots.numbers);
	*table = (struct address_table){};
}

uint32_t intern_pair(struct pair_table *table, uint32_t first, uint32_t second)
{
	const struct pair pair = { first, second };
	const uint32_t number =
		number_of(&table->slots, table->pairs, table->count, key_at(&pair, 0));

	_Static_assert(sizeof(pair) == sizeof(uint64_t), "a pair is one key");
	if (number == table->count)
		array_append(table->pairs, table->count, pair);
	return number;
}

void pair_table_free(struct pair_table *table)
{
	free(table->pairs);
	free(table->slots.numbers);
	*table = (struct pair_table){};
}
