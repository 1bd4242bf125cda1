// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers distinct addresses, in a table with open addressing that is at most half full. */
#include <stdlib.h>

#include "util/address.h"
#include "util/array.h"

#define FIRST_SLOT_BITS 6

static inline uint32_t *find_slot(const struct address_table *table, uint64_t address)
{
	const size_t mask = ((size_t)1 << table->slot_bits) - 1;
	const uint64_t mixed = address * table->multiplier;
	size_t at = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64 >> (64 - table->slot_bits);

	while (table->slots[at] && table->addresses[table->slots[at] - 1] != address)
		at = (at + 1) & mask;
	return &table->slots[at];
}

static __attribute__((__noinline__)) void grow(struct address_table *table)
{
	table->slot_bits = table->slots ? table->slot_bits + 1 : FIRST_SLOT_BITS;
	/* Unforeseeable, so that no file can be made to collide. */
	table->multiplier = now_ns() * GOLDEN_RATIO_64 | 1;
	free(table->slots);
	table->slots = xzalloc(sizeof(*table->slots) << table->slot_bits);
	for (uint32_t i = 0; i < table->count; i++)
		*find_slot(table, table->addresses[i]) = i + 1;
}

uint32_t address_intern(struct address_table *table, uint64_t address)
{
	uint32_t *slot;

	if (!table->slots || table->count >> (table->slot_bits - 1))
		grow(table);
	slot = find_slot(table, address);
	if (!*slot) {
		array_append(table->addresses, table->count, address);
		*slot = table->count;
	}
	return *slot - 1;
}

uint32_t address_find(const struct address_table *table, uint64_t address)
{
	return table->slots ? *find_slot(table, address) - 1 : ADDRESS_UNKNOWN;
}

void address_table_free(struct address_table *table)
{
	free(table->addresses);
	free(table->slots);
	*table = (struct address_table){};
}

bool address_parse(const char *text, size_t len, uint64_t *address)
{
	size_t at = len > 2 && text[0] == '0' && (text[1] | ' ') == 'x' ? 2 : 0;
	uint64_t value = 0;

	if (at == len || len - at > 2 * sizeof(value))
		return false;
	for (; at < len; at++) {
		const unsigned int digit = text[at] - '0', letter = (text[at] | ' ') - 'a';

		if (digit > 9 && letter > 5)
			return false;
		value = value << 4 | (digit <= 9 ? digit : letter + 10);
	}
	*address = value;
	return true;
}
