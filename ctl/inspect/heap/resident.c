// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Accounts for the resident size: Ruby's pages first, then malloc's, then the rest by its mapping. */
#include "inspect/heap/malloc.h"
#include "inspect/heap/pages.h"
#include "inspect/heap/resident.h"

/* The pages that are shut below a thread's or a fiber's stack. Other gaps are far larger. */
#define MAX_GUARD_BYTES 65536

static bool is_guard(const struct mapping *mapping)
{
	return mapping->kind == MAPPING_ANONYMOUS && mapping->shut &&
	       mapping->range.end - mapping->range.start <= MAX_GUARD_BYTES;
}

static enum resident_part part_of(const struct mapping *mapping, const struct mapping *below)
{
	if (mapping->kind == MAPPING_FILE)
		return RESIDENT_FILES;
	if (mapping->kind == MAPPING_MAIN_STACK ||
	    (mapping->writable && below && below->range.end == mapping->range.start &&
	     is_guard(below)))
		return RESIDENT_STACKS;
	return mapping->executable ? RESIDENT_JIT : RESIDENT_REST;
}

static void add_mapping(struct resident *resident, const struct claims *claims, size_t number)
{
	const struct mapping *mapping = &claims->mappings.list[number];
	const u64 shared = mapping->shared_clean + mapping->shared_dirty;
	/* What a process has written to its libraries' data is handed down like its other memory. */
	const u64 forked = mapping->kind == MAPPING_FILE ?
				   min_t(u64, mapping->anonymous, mapping->shared_dirty) :
				   shared;

	resident->parts[part_of(mapping, number ? mapping - 1 : NULL)] +=
		mapping->resident - min_t(u64, mapping->resident, claims->accounts[number].claimed);
	resident->forked += forked;
	resident->shared_files += shared - forked;
	resident->swapped += mapping->swapped;
}

struct resident resident_survey(struct heap *heap)
{
	const u64 page_bytes = 1ULL << heap->series.page_shift;
	struct resident resident = { .malloc_kind = heap->malloc ? heap->malloc->kind : 0 };
	struct claims claims;
	bool opened;

	opened = claims_open(&claims, heap->ruby->pid, &heap->runs);
	heap_read_ahead(heap);
	if (opened) {
		for (u32 i = 0; i < heap->page_numbers.count; i++) {
			const u64 body = heap->pages[i].start & -page_bytes;

			claims_take(&claims, body, body + page_bytes, RESIDENT_FREE_SLOTS);
		}
		if (heap->malloc)
			heap->malloc->account(heap, &claims);
		memcpy(resident.parts, claims.parts, sizeof(resident.parts));
		for (size_t i = 0; i < claims.mappings.count; i++)
			add_mapping(&resident, &claims, i);
	}
	claims_close(&claims);
	return resident;
}

/* Some of what objects have may be swapped out, or never have been touched. */
static void move(struct resident *resident, enum resident_part from, enum resident_part to,
		 u64 bytes)
{
	bytes = min_t(u64, bytes, resident->parts[from]);
	resident->parts[from] -= bytes;
	resident->parts[to] += bytes;
}

void resident_add_objects(struct resident *resident, u64 slots, u64 outside)
{
	move(resident, RESIDENT_FREE_SLOTS, RESIDENT_LIVE_SLOTS, slots);
	move(resident, resident->malloc_kind ? RESIDENT_MALLOC_USED : RESIDENT_REST, RESIDENT_HELD,
	     outside);
}
