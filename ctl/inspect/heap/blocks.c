// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Scans what C code keeps in malloc's blocks, as a conservative collector would. Each block is
 * followed once in a dump, so the work is bounded by the size of the process.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/edges.h"
#include "inspect/heap/pages.h"
#include "lib/array.h"
#include "lib/proc.h"

/* glibc's malloc.c: the word before a block is the size of its chunk, with flags. */
#define CHUNK_ALIGNMENT 16
#define MIN_CHUNK 32
#define PREV_INUSE 1
#define IS_MMAPPED 2
#define CHUNK_FLAGS 7
#define MMAP_ALIGNMENT 4096

/* What is scanned of a block of unknown size: most structures' references, and few neighbours. */
#define GUESSED_WORDS 8

/* A structure, its table, the table's entries and their items. Further lies the rest of the VM. */
#define MAX_DEPTH 3

/* Private, writable and of no file: reading it touches no device and no disk. */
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
		    inode || strcmp(access, "rw-p"))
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
	const u64 room =
		heap->sized_blocks && !(address % CHUNK_ALIGNMENT) ? room_at(heap, address) : 0;
	const u64 head = room ? glance(heap, address - WORD) : 0;
	const u64 size = head & ~CHUNK_FLAGS;

	if (size < MIN_CHUNK || size % CHUNK_ALIGNMENT || size - 2 * WORD > room)
		return 0;
	if (head & IS_MMAPPED)
		return (address - 2 * WORD) % MMAP_ALIGNMENT ? 0 : size - 2 * WORD;
	/* A pointer into a structure often has a small number before it, but no free chunk. */
	if (!(head & PREV_INUSE)) {
		const u64 free_size = glance(heap, address - 2 * WORD);

		if (free_size < MIN_CHUNK || free_size % CHUNK_ALIGNMENT)
			return 0;
	}
	/* The next chunk knows whether this one is in use. */
	return glance(heap, address + size - WORD) & PREV_INUSE ? size - WORD : 0;
}

void blocks_prepare(struct heap *heap)
{
	const u64 expected = heap->layout->vm_sizeof;
	u64 size;

	list_mappings(heap);
	/* The VM is a block whose size is known, give or take a patch release. */
	heap->sized_blocks = true;
	size = block_size(heap, heap->ruby->vm.vm);
	heap->sized_blocks = size > expected / 2 && size < 16 * expected;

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

	heap->unknown |= !heap->sized_blocks;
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
