// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Scans what C code keeps in malloc's blocks, as a conservative collector would. Each block is
 * followed once in a dump, so the work is bounded by the size of the process.
 */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/edges.h"
#include "inspect/heap/malloc.h"
#include "inspect/heap/pages.h"
#include "lib/array.h"

/* What is scanned of a block of unknown size: most structures' references, and few neighbours. */
#define GUESSED_WORDS 8

/* A structure, its table, the table's entries and their items. Further lies the rest of the VM. */
#define MAX_DEPTH 3

/*
 * Private, writable and of no file: reading it touches no device and no disk. But musl also gives
 * malloc what is left of the pages of each library's data.
 */
static void list_mappings(struct heap *heap, const struct mappings *all)
{
	for (const struct mapping *m = all->list; m < all->list + all->count; m++) {
		if (!m->writable || (m->kind == MAPPING_FILE && !heap->ruby->binary->on_musl))
			continue;
		if (heap->nr_mappings &&
		    heap->mappings[heap->nr_mappings - 1].end == m->range.start)
			heap->mappings[heap->nr_mappings - 1].end = m->range.end;
		else
			array_append(heap->mappings, heap->nr_mappings, m->range);
	}
}

/* The bytes from @address to the end of its mapping; 0 if malloc could not have returned it. */
static u64 room_at(const struct heap *heap, u64 address)
{
	const struct range *range = NULL;

	address = RPROF_UNTAGGED(address);
	if (!is_immediate(address) && heap->nr_mappings)
		range = bsearch(&address, heap->mappings, heap->nr_mappings, sizeof(*range),
				range_compare);
	return range && address_state(heap, address) == SLOT_OUTSIDE ? range->end - address : 0;
}

bool could_be_block(const struct heap *heap, u64 address)
{
	return room_at(heap, address);
}

u64 block_size(const struct heap *heap, u64 address)
{
	const struct malloc *malloc = heap->malloc;
	const u64 room = malloc && !(address & (malloc->alignment - 1)) ? room_at(heap, address) :
									  0;

	return room ? malloc->block_size(heap, RPROF_UNTAGGED(address), room) : 0;
}

/* The VM is a block whose size is known, give or take a patch release. */
static bool try_malloc(struct heap *heap, const struct malloc *malloc)
{
	const u64 vm = heap->ruby->vm.vm, expected = heap->layout->vm_sizeof;
	u64 size;

	heap->malloc = malloc;
	size = !malloc->find || malloc->find(heap) ? block_size(heap, vm) : 0;
	if (size <= expected / 2 || size >= 16 * expected)
		heap->malloc = NULL;
	return heap->malloc;
}

void blocks_prepare(struct heap *heap)
{
	heap->all_mappings = heap->copy ? heap->copy->mappings :
					  mappings_read(heap->ruby->pid, "maps");
	list_mappings(heap, &heap->all_mappings);
	if (!try_malloc(heap, heap->ruby->binary->on_musl ? &musl_malloc : &glibc_malloc))
		try_malloc(heap, &jemalloc_malloc);

	/* These lead to everything, and hold none of it. */
	block_claim(heap, heap->ruby->vm.vm);
	for (u32 i = 0; i < heap->page_numbers.count; i++)
		block_claim(heap, heap->pages[i].header);
}

bool block_claim(struct heap *heap, u64 address)
{
	const u32 count = heap->claimed_blocks.count;

	return address_intern(&heap->claimed_blocks, address) == count;
}

/* A block may go while it is read, and that says nothing about its owner. */
static void scan_words(struct heap *heap, u64 address, u64 count)
{
	const struct rprof_reader before = heap->reader;

	refer_words(heap, address, count, refer_scanned, NULL);
	heap->unknown |= !!heap->reader.failure;
	heap->reader = before;
}

u64 block_scan(struct heap *heap, u64 address)
{
	const u64 size = block_size(heap, address);

	if (size) {
		scan_words(heap, address, size / WORD);
	} else {
		scan_words(heap, address, min_t(u64, GUESSED_WORDS, room_at(heap, address) / WORD));
		heap->unknown = true;
	}
	return size;
}

struct frontier {
	struct range *blocks;
	size_t count;
};

static void find_blocks(struct heap *heap, struct range from, struct frontier *next)
{
	struct rprof_reader r = heap_aside(heap);
	struct items words;
	const u64 *word;

	items_start(&words, &r, from.start, (from.end - from.start) / WORD, 1);
	while ((word = items_next(&words))) {
		const u64 size = block_size(heap, *word);

		if (size && address_find(&heap->claimed_blocks, *word) == ADDRESS_UNKNOWN)
			array_append(next->blocks, next->count,
				     ((struct range){ *word, *word + size }));
	}
}

u64 blocks_follow(struct heap *heap, u64 address, u64 count)
{
	struct frontier frontier = {};
	u64 bytes = 0;

	heap->unknown |= !heap->malloc;
	find_blocks(heap, (struct range){ address, address + count * WORD }, &frontier);
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		struct frontier next = {};

		for (size_t i = 0; i < frontier.count; i++) {
			const struct range block = frontier.blocks[i];

			if (!block_claim(heap, block.start))
				continue;
			/* Further on, a stale word in a table's spare room can lead to anyone's block. */
			if (!depth)
				bytes += block.end - block.start;
			scan_words(heap, block.start, (block.end - block.start) / WORD);
			find_blocks(heap, block, &next);
		}
		free(frontier.blocks);
		frontier = next;
	}
	for (size_t i = 0; i < frontier.count; i++)
		if (address_find(&heap->claimed_blocks, frontier.blocks[i].start) ==
		    ADDRESS_UNKNOWN)
			heap->unknown = true;
	free(frontier.blocks);
	return bytes;
}
