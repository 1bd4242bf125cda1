// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the chunks of glibc's malloc; see malloc.c and arena.c there. */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/malloc.h"
#include "lib/array.h"

/* A chunk starts with the size of a free one before it, then has its own, and then the block. */
#define CHUNK_SIZE 8
#define CHUNK_HEAD 16
#define CHUNK_ALIGNMENT 16
#define MIN_CHUNK 32
#define PREV_INUSE 1
#define IS_MMAPPED 2
#define NON_MAIN_ARENA 4
#define CHUNK_FLAGS 7

/* Each arena but the first is made of heaps, which start with a heap_info. */
#define HEAP_ALIGNMENT (64ULL << 20)
#define HEAP_SIZE 16
#define HEAP_OPENED 24
#define HEAP_HEAD 32

/* struct malloc_state, from glibc 2.27 */
#define ARENA_FAST_BINS 16
#define ARENA_TOP 96
#define NR_FAST_BINS 10
/* From 2.32, a link in a fast bin is mixed with its own address, shifted by this. */
#define LINK_SHIFT 12

/* Ten times what glibc has. The data of larger files is not searched. */
#define MAX_LIBC_DATA (128 << 10)
/* So many chunks in a row are no accident. */
#define CHAIN_LENGTH 6

static u64 block_bytes(const struct heap *heap, u64 address, u64 room)
{
	const u64 head = glance(heap, address - WORD);
	const u64 size = head & ~CHUNK_FLAGS;

	if (size < MIN_CHUNK || size % CHUNK_ALIGNMENT || size - CHUNK_HEAD > room)
		return 0;
	if (head & IS_MMAPPED)
		return (address - CHUNK_HEAD) % PAGE_BYTES ? 0 : size - CHUNK_HEAD;
	/* A pointer into a structure often has a small number before it, but no free chunk. */
	if (!(head & PREV_INUSE)) {
		const u64 free_size = glance(heap, address - CHUNK_HEAD);

		if (free_size < MIN_CHUNK || free_size % CHUNK_ALIGNMENT)
			return 0;
	}
	/* The next chunk knows whether this one is in use. */
	return glance(heap, address + size - WORD) & PREV_INUSE ? size - WORD : 0;
}

/* 0 unless @head could be that of a chunk in an arena, with @room bytes left for it. */
static u64 size_in(u64 head, u64 room)
{
	const u64 size = head & ~CHUNK_FLAGS;

	return size < MIN_CHUNK || size > room || head & IS_MMAPPED || size % CHUNK_ALIGNMENT ?
		       0 :
		       size;
}

/* A heap starts with a header of some size, and a running process changes the chunks underfoot. */
static u64 find_chain(const struct heap *heap, u64 start, u64 end)
{
	for (; start + MIN_CHUNK <= end; start += CHUNK_ALIGNMENT) {
		u64 at = start, size = 1;

		for (int i = 0; i < CHAIN_LENGTH && size && at < end; i++, at += size)
			size = size_in(glance(heap, at + CHUNK_SIZE), end - at);
		if (size)
			return start;
	}
	return end;
}

/*
 * Passes over the chunks from @at on that follow one in use, as far as they end in the same page.
 * Nearly all do. @before gets the size of the last.
 */
static u64 skip_used(const struct heap *heap, u64 at, u64 end, u64 *before)
{
	const u64 *head = memory_word(heap->memory, at + CHUNK_SIZE);
	const u64 stop = min_t(u64, end, (at | (CACHED_BYTES - 1)) + 1);

	while (head && (*head & (CHUNK_ALIGNMENT - 1) & ~NON_MAIN_ARENA) == PREV_INUSE) {
		const u64 size = *head & ~CHUNK_FLAGS;

		if (size < MIN_CHUNK || size >= stop - at)
			break;
		*before = size;
		at += size;
		head += size / WORD;
	}
	return at;
}

/* Claims the chunks that are free. Returns the top chunk, which reaches to @end, or else 0. */
static u64 walk(const struct heap *heap, struct claims *claims, u64 start, u64 end)
{
	u64 at = find_chain(heap, start, end), before = 0;

	while (at < end) {
		u64 head, size;

		at = skip_used(heap, at, end, &before);
		head = glance(heap, at + CHUNK_SIZE);
		size = size_in(head, end - at);
		if (!(head & PREV_INUSE) && before && glance(heap, at) == before)
			claims_take(claims, at - before, at, RESIDENT_MALLOC_FREE);
		if (at + size == end) {
			claims_take(claims, at, end, RESIDENT_MALLOC_FREE);
			return at;
		}
		before = size;
		at = size ? at + size : find_chain(heap, at + CHUNK_ALIGNMENT, end);
	}
	return 0;
}

static bool is_chunk_of(const struct heap *heap, u64 chunk, u64 size)
{
	return !(chunk % CHUNK_ALIGNMENT) && could_be_block(heap, chunk) &&
	       (glance(heap, chunk + CHUNK_SIZE) & ~CHUNK_FLAGS) == size;
}

/* To their neighbours these seem in use. @budget ends a list that loops. */
static void claim_fast_bins(const struct heap *heap, struct claims *claims, u64 arena, u64 *budget)
{
	for (u64 bin = 0; bin < NR_FAST_BINS; bin++) {
		const u64 size = MIN_CHUNK + bin * CHUNK_ALIGNMENT;
		u64 chunk = glance(heap, arena + ARENA_FAST_BINS + bin * WORD);
		bool valid = is_chunk_of(heap, chunk, size);

		for (; valid && *budget >= size; *budget -= size) {
			const u64 link = chunk + CHUNK_HEAD, next = glance(heap, link);

			claims_take(claims, chunk, chunk + size, RESIDENT_MALLOC_FREE);
			chunk = next ^ link >> LINK_SHIFT;
			if (!is_chunk_of(heap, chunk, size)) {
				chunk = next;
				valid = is_chunk_of(heap, chunk, size);
			}
		}
	}
}

/* It has no symbol, but is the one thing in a library's data that points to the top chunk. */
static u64 find_main_arena(const struct heap *heap, const struct mappings *mappings, u64 top)
{
	for (const struct mapping *m = mappings->list; m < mappings->list + mappings->count; m++) {
		if (m->kind != MAPPING_FILE || !m->writable || !m->anonymous ||
		    m->range.end - m->range.start > MAX_LIBC_DATA)
			continue;
		for (u64 at = m->range.start; at < m->range.end; at += WORD)
			if (glance(heap, at) == top)
				return at - ARENA_TOP;
	}
	return 0;
}

static struct range brk_range(const struct mappings *mappings)
{
	struct range range = {};

	for (const struct mapping *m = mappings->list; m < mappings->list + mappings->count; m++) {
		if (m->kind == MAPPING_BRK && (!range.end || range.end == m->range.start)) {
			range.start = range.start ?: m->range.start;
			range.end = m->range.end;
		}
	}
	return range;
}

/* The bytes of the heap at @start; 0 if there is none. */
static u64 heap_size(const struct heap *heap, u64 start, u64 room)
{
	const u64 arena = glance(heap, start), size = glance(heap, start + HEAP_SIZE);
	const u64 opened = glance(heap, start + HEAP_OPENED);

	if (size > opened || opened > min_t(u64, room, HEAP_ALIGNMENT) ||
	    (size | opened) % PAGE_BYTES || !could_be_block(heap, arena))
		return 0;
	return glance(heap, arena & -HEAP_ALIGNMENT) == arena ? size : 0;
}

/* The caller frees them. */
static struct range *find_heaps(const struct heap *heap, size_t *count)
{
	struct range *heaps = NULL;

	for (const struct range *m = heap->mappings; m < heap->mappings + heap->nr_mappings; m++) {
		for (u64 at = (m->start + HEAP_ALIGNMENT - 1) & -HEAP_ALIGNMENT; at < m->end;
		     at += HEAP_ALIGNMENT) {
			const struct range found = { at, at + heap_size(heap, at, m->end - at) };

			if (found.end > at)
				array_append(heaps, *count, found);
		}
	}
	return heaps;
}

/* No list has the large chunks that are mapped one by one, so each page that is left is tried. */
static void claim_mapped_chunks(const struct heap *heap, struct claims *claims, struct range range)
{
	for (u64 at = range.start; (at = claims_next_unclaimed(claims, at, range.end)) < range.end;
	     at += PAGE_BYTES) {
		const u64 size = glance(heap, at + CHUNK_SIZE) - IS_MMAPPED;

		if (size && !(size % PAGE_BYTES) && size <= range.end - at && !glance(heap, at)) {
			claims_take(claims, at, at + size, RESIDENT_MALLOC_USED);
			at += size - PAGE_BYTES;
		}
	}
}

static void account(const struct heap *heap, struct claims *claims)
{
	const struct range brk = brk_range(&claims->mappings);
	const u64 top = walk(heap, claims, brk.start, brk.end);
	const u64 arena = top ? find_main_arena(heap, &claims->mappings, top) : 0;
	u64 budget = claims->resident;
	size_t count = 0;
	struct range *heaps = find_heaps(heap, &count);

	if (arena)
		claim_fast_bins(heap, claims, arena, &budget);
	for (size_t i = 0; i < count; i++) {
		const u64 owner = glance(heap, heaps[i].start);

		walk(heap, claims, heaps[i].start + HEAP_HEAD, heaps[i].end);
		/* An arena lies in the first of its heaps. */
		if (!range_compare(&owner, &heaps[i]))
			claim_fast_bins(heap, claims, owner, &budget);
	}

	claims_take(claims, brk.start, brk.end, RESIDENT_MALLOC_USED);
	for (size_t i = 0; i < count; i++)
		claims_take(claims, heaps[i].start, heaps[i].end, RESIDENT_MALLOC_USED);
	for (size_t i = 0; i < heap->nr_mappings; i++)
		claim_mapped_chunks(heap, claims, heap->mappings[i]);
	free(heaps);
}

const struct malloc glibc_malloc = {
	.kind = MALLOC_GLIBC,
	.alignment = CHUNK_ALIGNMENT,
	.block_size = block_bytes,
	.account = account,
};
