// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads the extents of jemalloc 5. It keeps nothing beside a block: a radix tree of two levels leads
 * from each page to a record of its extent. See rtree.h and edata.h there.
 */
#include "inspect/heap/blocks.h"
#include "inspect/heap/malloc.h"

/* Its page is chosen when it is built, and may be larger than the kernel's. */
#define SMALLEST_PAGE_SHIFT 12
#define LARGEST_PAGE_SHIFT 16
#define ADDRESS_BITS 48

#define LEAF_ALIGNMENT 64
/* So many entries on each side of one show that it is in the root. */
#define NEIGHBOURS 16

/* An entry of a leaf has a size class, the address of the record, and flags. */
#define ENTRY_CLASS_SHIFT 48
#define ENTRY_RECORD_MASK ((1ULL << ENTRY_CLASS_SHIFT) - 64)
#define ENTRY_SLAB 1

/* edata_t, or before 5.3 extent_t. It starts with a word of bit fields. */
#define RECORD_ADDRESS 8
#define RECORD_SIZE 16
#define RECORD_FREE_REGIONS 64 /* a bit for each */
#define NEWEST_CLASS_SHIFT 20
#define OLDEST_CLASS_SHIFT 17

/* Larger than any that fits in memory. A free extent has one of these. */
#define FIRST_VOID_CLASS 160
/* Of a library's zeroed variables. jemalloc's are little more than the root. */
#define MAX_SEARCHED (8 << 20)

struct extent {
	u64 record;
	u64 first; /* its first block, which for a large one is some way into the page */
	struct range range;
	u64 block_size; /* 0 if it is free */
	bool slab;
};

static u64 page_bytes(const struct heap *heap)
{
	return 1ULL << heap->jemalloc.page_shift;
}

/* The root and a leaf have as many entries. */
static u64 node_entries(const struct heap *heap)
{
	return 1ULL << (ADDRESS_BITS - heap->jemalloc.page_shift) / 2;
}

static u64 leaf_span(const struct heap *heap)
{
	return node_entries(heap) << heap->jemalloc.page_shift;
}

/* 8, 16, 32, 48 and 64, and from there four classes for each doubling. */
static u64 class_size(u32 class)
{
	if (class < 5)
		return class ? 16 * class : 8;
	class -= 5;
	return class < FIRST_VOID_CLASS ? (u64)(5 + class % 4) << (4 + class / 4) : 0;
}

static u64 entry_in(const struct heap *heap, u64 leaf, u64 address)
{
	return leaf ? glance(heap, leaf + ((address & (leaf_span(heap) - 1)) >>
					   heap->jemalloc.page_shift) *
						   WORD) :
		      0;
}

static u64 leaf_of(const struct heap *heap, u64 address)
{
	return glance(heap, heap->jemalloc.root +
				    (address / leaf_span(heap) & (node_entries(heap) - 1)) * WORD);
}

/* Whether @entry is that of an extent with @address in it. */
static bool read_extent(const struct heap *heap, u64 entry, u64 address, struct extent *extent)
{
	const u32 class = entry >> ENTRY_CLASS_SHIFT;
	const u64 record = entry & ENTRY_RECORD_MASK;
	u64 bytes;

	if (!could_be_block(heap, record))
		return false;
	extent->record = record;
	extent->first = glance(heap, record + RECORD_ADDRESS);
	bytes = glance(heap, record + RECORD_SIZE) & -page_bytes(heap);
	extent->range.start = extent->first & -page_bytes(heap);
	extent->range.end = extent->range.start + bytes;
	extent->slab = entry & ENTRY_SLAB;
	extent->block_size = class_size(class);
	/* Before 5.3, only the record learns that its extent has been freed. */
	if ((u8)(glance(heap, record) >> heap->jemalloc.class_shift) != class ||
	    extent->block_size > bytes ||
	    (extent->slab && bytes > page_bytes(heap) / WORD * extent->block_size))
		extent->block_size = 0;
	return !range_compare(&address, &extent->range);
}

static bool is_free_region(const struct heap *heap, const struct extent *slab, u64 region)
{
	return glance(heap, slab->record + RECORD_FREE_REGIONS + region / 64 * WORD) >>
		       region % 64 &
	       1;
}

static u64 block_bytes(const struct heap *heap, u64 address, u64 room)
{
	struct extent extent;
	u64 offset;

	if (!read_extent(heap, entry_in(heap, leaf_of(heap, address), address), address, &extent) ||
	    !extent.block_size || extent.block_size > room)
		return 0;
	offset = address - extent.first;
	if (!extent.slab)
		return offset ? 0 : extent.block_size;
	if (offset % extent.block_size || is_free_region(heap, &extent, offset / extent.block_size))
		return 0;
	return extent.block_size;
}

/* A thread's stack and its cache of leaves point to leaves too, but amid other things. */
static bool is_amid_leaves(const struct heap *heap, u64 place)
{
	const u64 last = heap->jemalloc.root + (node_entries(heap) - 1) * WORD;
	const u64 end = min_t(u64, place + NEIGHBOURS * WORD, last);

	for (u64 at = end - 2 * NEIGHBOURS * WORD; at <= end; at += WORD) {
		const u64 word = glance(heap, at);

		if (word && (word % LEAF_ALIGNMENT || !could_be_block(heap, word)))
			return false;
	}
	return true;
}

/* Whether @place is where the root has the leaf for the VM. */
static bool try_root(struct heap *heap, u64 place)
{
	const u64 leaf = glance(heap, place), vm = RPROF_UNTAGGED(heap->ruby->vm.vm);
	struct extent extent;

	if (!leaf)
		return false;
	heap->jemalloc.root = place - vm / leaf_span(heap) * WORD;
	if (!is_amid_leaves(heap, place))
		return false;
	for (u8 shift = NEWEST_CLASS_SHIFT; shift >= OLDEST_CLASS_SHIFT; shift--) {
		heap->jemalloc.class_shift = shift;
		if (read_extent(heap, entry_in(heap, leaf, vm), vm, &extent) &&
		    extent.block_size > heap->layout->vm_sizeof / 2)
			return true;
	}
	return false;
}

/* The root has no symbol. It is among the zeroed variables of a library, or of Ruby itself. */
static bool find_root(struct heap *heap)
{
	const struct mappings *mappings = &heap->all_mappings;

	for (size_t i = 1; i < mappings->count; i++) {
		const struct mapping *data = &mappings->list[i - 1], *zeroed = &mappings->list[i];
		const u64 start = zeroed->range.start, bytes = zeroed->range.end - start;

		if (data->kind != MAPPING_FILE || !data->writable || data->range.end != start ||
		    zeroed->kind == MAPPING_FILE || !zeroed->writable ||
		    bytes + PAGE_BYTES < node_entries(heap) * WORD)
			continue;
		for (u64 at = start; at < start + min_t(u64, bytes, MAX_SEARCHED); at += WORD)
			if (try_root(heap, at))
				return true;
	}
	return false;
}

static bool find(struct heap *heap)
{
	for (u8 shift = SMALLEST_PAGE_SHIFT; shift <= LARGEST_PAGE_SHIFT; shift += 2) {
		heap->jemalloc.page_shift = shift;
		if (page_bytes(heap) >= PAGE_BYTES && find_root(heap))
			return true;
	}
	return false;
}

static void account_extent(const struct heap *heap, struct claims *claims,
			   const struct extent *extent)
{
	const u64 size = extent->block_size, start = extent->range.start;

	for (u64 i = 0; extent->slab && size && start + (i + 1) * size <= extent->range.end; i++)
		if (is_free_region(heap, extent, i))
			claims_take(claims, start + i * size, start + (i + 1) * size,
				    RESIDENT_MALLOC_FREE);
	claims_take(claims, start, extent->range.end,
		    size ? RESIDENT_MALLOC_USED : RESIDENT_MALLOC_FREE);
}

/* The tree has at least the first page of each extent, in use or not. */
static void account_range(const struct heap *heap, struct claims *claims, struct range range)
{
	for (u64 at = range.start; at < range.end;) {
		const u64 leaf = leaf_of(heap, at);
		struct extent extent;

		if (!leaf) {
			at = (at | (leaf_span(heap) - 1)) + 1;
		} else if (read_extent(heap, entry_in(heap, leaf, at), at, &extent) &&
			   extent.range.start == at && extent.range.end <= range.end) {
			account_extent(heap, claims, &extent);
			at = extent.range.end;
		} else {
			at = (at | (page_bytes(heap) - 1)) + 1;
		}
	}
}

static void account(const struct heap *heap, struct claims *claims)
{
	for (size_t i = 0; i < heap->nr_mappings; i++)
		account_range(heap, claims, heap->mappings[i]);
}

const struct malloc jemalloc_malloc = {
	.kind = MALLOC_JEMALLOC,
	.find = find,
	.alignment = WORD,
	.block_size = block_bytes,
	.account = account,
};
