// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Scans what C code keeps in malloc's blocks, as a conservative collector would. Each block is
 * followed once in a dump, so the work is bounded by the size of the process.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/edges.h"
#include "inspect/heap/malloc.h"
#include "inspect/heap/pages.h"
#include "lib/array.h"
#include "lib/proc.h"

/* What is scanned of a block of unknown size: most structures' references, and few neighbours. */
#define GUESSED_WORDS 8

/* A structure, its table, the table's entries and their items. Further lies the rest of the VM. */
#define MAX_DEPTH 3

/*
 * Private, writable and of no file: reading it touches no device and no disk. But musl also gives
 * malloc what is left of the pages of each library's data.
 */
static void list_mappings(struct heap *heap)
{
	const int fd = proc_open(heap->ruby->pid, "maps");
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	char *line = NULL, access[5];
	uint64_t start, end, inode;
	size_t room = 0;

	while (maps && getline(&line, &room, maps) > 0) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*x %*s %" SCNu64, &start, &end,
			   access, &inode) != 4 ||
		    (inode && !heap->ruby->binary->on_musl) || strcmp(access, "rw-p"))
			continue;
		if (heap->nr_mappings && heap->mappings[heap->nr_mappings - 1].end == start)
			heap->mappings[heap->nr_mappings - 1].end = end;
		else
			array_append(heap->mappings, heap->nr_mappings,
				     ((struct range){ start, end }));
	}
	free(line);
	if (maps)
		fclose(maps);
}

static int by_address(const void *key, const void *item)
{
	const struct range *range = item;

	return *(const u64 *)key < range->start ? -1 : *(const u64 *)key >= range->end;
}

/* The bytes from @address to the end of its mapping; 0 if malloc could not have returned it. */
static u64 room_at(const struct heap *heap, u64 address)
{
	const struct range *range = NULL;

	if (!is_immediate(address) && heap->nr_mappings)
		range = bsearch(&address, heap->mappings, heap->nr_mappings, sizeof(*range),
				by_address);
	return range && address_state(heap, address) == SLOT_OUTSIDE ? range->end - address : 0;
}

bool could_be_block(const struct heap *heap, u64 address)
{
	return room_at(heap, address);
}

u64 block_size(const struct heap *heap, u64 address)
{
	const u64 room = heap->sizer && !(address % BLOCK_ALIGNMENT) ? room_at(heap, address) : 0;

	return room ? heap->sizer(heap, address, room) : 0;
}

void blocks_prepare(struct heap *heap)
{
	const u64 expected = heap->layout->vm_sizeof;
	u64 size;

	list_mappings(heap);
	/* Another malloc may be loaded. The VM's size is known, give or take a patch release. */
	heap->sizer = heap->ruby->binary->on_musl ? musl_block_size : glibc_block_size;
	size = block_size(heap, heap->ruby->vm.vm);
	if (size <= expected / 2 || size >= 16 * expected)
		heap->sizer = NULL;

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

	heap->unknown |= !heap->sizer;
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
