/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A process's mappings, and which of their pages are in memory. */
#ifndef RPROF_INSPECT_HEAP_MAPPINGS_H
#define RPROF_INSPECT_HEAP_MAPPINGS_H

#include <sys/types.h>
#include <unistd.h>

#include "inspect/ruby/memory.h"

#define PAGE_BYTES RPROF_PAGE_BYTES

/* The kernel's admin-guide/mm/pagemap.rst */
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_BATCH 2048

enum mapping_kind {
	MAPPING_ANONYMOUS,
	MAPPING_BRK,
	MAPPING_MAIN_STACK,
	MAPPING_FILE,
};

struct mapping {
	struct range range; /* first, for range_compare() */
	enum mapping_kind kind;
	bool writable; /* and private */
	bool executable;
	bool shut;
	/* In bytes, and only from smaps. */
	u64 resident, shared_clean, shared_dirty, anonymous, swapped;
};

struct mappings {
	struct mapping *list; /* by address */
	size_t count;
};

/* @file is "maps" or "smaps". There are none if it cannot be read. Free the list. */
struct mappings mappings_read(pid_t pid, const char *file);

/* Reads the entries of the first pages of @range. Returns how many, which is 0 on failure. */
size_t pagemap_read(int fd, struct range range, u64 entries[PAGEMAP_BATCH]);

/* Adds the @count pages of @mapping from @start on, which have these @entries. */
void runs_add(struct memory_runs *runs, const struct mapping *mapping, u64 start,
	      const u64 *entries, size_t count, bool by_sharing);
void runs_add_untouched(struct memory_runs *runs, const struct mapping *mapping);

/* Little of the data of libraries is ever needed. */
static inline bool is_read_ahead(const struct mapping *mapping)
{
	return mapping->writable && mapping->kind != MAPPING_FILE;
}

/*
 * With no offsets yet, and none on failure. Free the list. They are of the mappings that are read
 * ahead or, @for_copy, of all that are writable, and then by sharing.
 */
struct memory_runs runs_find(pid_t pid, const struct mappings *mappings, bool for_copy);

#endif
