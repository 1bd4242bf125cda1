/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Numbers the addresses of a heap, in order of first sight. Objects that lie together are found
 * together, where a hash table of millions would miss the processor's caches at each reference.
 */
#ifndef RPROF_REPORT_HEAP_INDEX_H
#define RPROF_REPORT_HEAP_INDEX_H

#include "lib/intern.h"

#define INDEX_PAGE_BYTES 4096
/* Less than a slot, so that no two objects of one moment have the same cell. */
#define INDEX_CELL_BYTES 32
#define INDEX_RECENT_PAGES 4096

struct index_page {
	uint32_t cells[INDEX_PAGE_BYTES / INDEX_CELL_BYTES]; /* a number, or 0 */
};

struct address_index {
	uint64_t *addresses; /* by number */
	uint32_t count;

	struct address_table page_numbers;
	struct index_page *pages;
	uint32_t recent[INDEX_RECENT_PAGES]; /* the number of a page, by its low bits */
	/* The addresses whose cell was taken, and their numbers. */
	struct address_table crowded;
	uint32_t *crowded_numbers;
};

/* Gives the number 0 to the address 0, in an @index that is zeroed. */
void index_init(struct address_index *index);

uint32_t index_intern(struct address_index *index, uint64_t address);

static inline uint32_t *index_cell(const struct address_index *index, uint32_t page,
				   uint64_t address)
{
	return &index->pages[page].cells[address % INDEX_PAGE_BYTES / INDEX_CELL_BYTES];
}

/* Nearly always the number of @address, if it has one; otherwise that of some other address. */
static inline uint32_t index_guess(const struct address_index *index, uint64_t address)
{
	return *index_cell(index, index->recent[address / INDEX_PAGE_BYTES % INDEX_RECENT_PAGES],
			   address);
}

/* ADDRESS_UNKNOWN if it has no number. */
uint32_t index_find(const struct address_index *index, uint64_t address);

/* Frees all but the addresses, and no address can be looked up afterwards. */
void index_shrink(struct address_index *index);
void index_free(struct address_index *index);

#endif
