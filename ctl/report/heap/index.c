// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds an address by its page, and there by its cell. */
#include <stdlib.h>

#include "report/heap/index.h"

static __attribute__((__noinline__)) uint32_t intern_page(struct address_index *index, uint64_t key)
{
	uint32_t count = index->page_numbers.count;
	const uint32_t page = address_intern(&index->page_numbers, key);

	if (page == count)
		array_append(index->pages, count, (struct index_page){});
	index->recent[key % INDEX_RECENT_PAGES] = page;
	return page;
}

static __attribute__((__noinline__)) uint32_t intern_crowded(struct address_index *index,
							     uint64_t address)
{
	uint32_t count = index->crowded.count;
	const uint32_t place = address_intern(&index->crowded, address);

	if (place == count) {
		array_append(index->crowded_numbers, count, index->count);
		array_append(index->addresses, index->count, address);
	}
	return index->crowded_numbers[place];
}

void index_init(struct address_index *index)
{
	intern_page(index, 0);
	array_append(index->addresses, index->count, 0);
}

uint32_t index_intern(struct address_index *index, uint64_t address)
{
	const uint64_t key = address / INDEX_PAGE_BYTES;
	uint32_t page = index->recent[key % INDEX_RECENT_PAGES], *cell;

	if (index->page_numbers.addresses[page] != key)
		page = intern_page(index, key);
	cell = index_cell(index, page, address);
	if (index->addresses[*cell] == address)
		return *cell;
	if (*cell)
		return intern_crowded(index, address);
	*cell = index->count;
	array_append(index->addresses, index->count, address);
	return *cell;
}

uint32_t index_find(const struct address_index *index, uint64_t address)
{
	const uint32_t page = address_find(&index->page_numbers, address / INDEX_PAGE_BYTES);
	const uint32_t cell = page == ADDRESS_UNKNOWN ? 0 : *index_cell(index, page, address);
	uint32_t place;

	if (index->addresses[cell] == address)
		return cell;
	place = address_find(&index->crowded, address);
	return place == ADDRESS_UNKNOWN ? place : index->crowded_numbers[place];
}

void index_shrink(struct address_index *index)
{
	address_table_free(&index->page_numbers);
	address_table_free(&index->crowded);
	free(index->pages);
	free(index->crowded_numbers);
	index->pages = NULL;
	index->crowded_numbers = NULL;
}

void index_free(struct address_index *index)
{
	index_shrink(index);
	free(index->addresses);
}
