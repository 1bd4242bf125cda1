// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers distinct addresses, and reads one from text. */
#include <stdlib.h>

#include "lib/address.h"
#include "lib/array.h"

uint32_t address_intern(struct address_table *table, uint64_t address)
{
	uint32_t *slot;

	slots_make_room(&table->slots, table->addresses, table->count);
	slot = slots_find(&table->slots, table->addresses, address);
	if (!*slot) {
		array_append(table->addresses, table->count, address);
		*slot = table->count;
	}
	return *slot - 1;
}

uint32_t address_find(const struct address_table *table, uint64_t address)
{
	if (!table->slots.numbers)
		return ADDRESS_UNKNOWN;
	return *slots_find(&table->slots, table->addresses, address) - 1;
}

void address_table_free(struct address_table *table)
{
	free(table->addresses);
	free(table->slots.numbers);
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
