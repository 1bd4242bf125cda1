/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The pages of the heap, their slots, and which of those hold live objects. */
#ifndef RPROF_INSPECT_HEAP_PAGES_H
#define RPROF_INSPECT_HEAP_PAGES_H

#include "inspect/heap/heap.h"

#define NR_PAGE_HINTS 65536
#define MAX_PAGE_BYTES 65536
#define BITMAP_WORDS (MAX_PAGE_BYTES / RPROF_BASE_SLOT / 64 + 1)

_Static_assert(MAX_PAGE_BYTES <= STEM_SPAN, "a page has one stem");

struct page {
	u64 header; /* its struct heap_page */
	u64 start;
	u32 slot_size;
	u32 nr_slots;
	u64 bytes; /* of all of them */
	struct stem stem;
	/* By slot. */
	u64 written[BITMAP_WORDS];
	u64 wanted[BITMAP_WORDS]; /* some line refers to it */
};

/* What the GC has noted of a page's objects, by gc_bit(). */
struct gc_bits {
	bool unswept; /* its unmarked objects are dead */
	u64 unprotected[BITMAP_WORDS];
	u64 marked[BITMAP_WORDS];
	u64 uncollectible[BITMAP_WORDS];
	u64 settled[BITMAP_WORDS]; /* the last two and not the first, as nearly all objects are */
};

enum slot_state {
	SLOT_OUTSIDE, /* of the heap's pages */
	SLOT_INSIDE, /* of a slot, and not at its start */
	SLOT_FREE,
	SLOT_MOVED,
	SLOT_DEAD,
	SLOT_LIVE,
};

static inline bool test_bit(const u64 *bits, u32 bit)
{
	return bits[bit / 64] >> bit % 64 & 1;
}

static inline void set_bit(u64 *bits, u32 bit)
{
	bits[bit / 64] |= 1ULL << bit % 64;
}

static inline u32 gc_bit(const struct heap *heap, u64 address)
{
	return ((u32)address & (heap->series.allocator.page_bytes - 1)) / RPROF_BASE_SLOT;
}

/* Some page whose address has the same middle bits; NULL if none has. */
static inline struct page **page_hint(const struct heap *heap, u64 address)
{
	return &heap->page_hints[(address >> heap->series.page_shift) % NR_PAGE_HINTS];
}

/* Into heap->near_pages. */
static inline u16 near_index(u64 word)
{
	return word / MAX_PAGE_BYTES;
}

/* Lists the pages afresh, and tells whether any could be found. */
bool pages_find(struct heap *heap);

/* Adds the page around @address, if the heap has grown by it. That may move all pages. */
bool page_adopt(struct heap *heap, u64 address);

static inline bool is_in_page(const struct page *page, u64 address)
{
	return address - page->start < page->bytes;
}

/* Whether @address, which is in @page, is the start of slot number @slot. */
static __always_inline bool starts_slot(const struct page *page, u64 address, u32 *slot)
{
	*slot = (u32)(address - page->start) / page->slot_size;
	return !((u32)(address - page->start) % page->slot_size);
}

/* page_around(), where the hint is for another page. */
struct page *page_search(const struct heap *heap, u64 address);

static __always_inline struct page *page_around(const struct heap *heap, u64 address)
{
	struct page *page = *page_hint(heap, address);

	return !page || likely(is_in_page(page, address)) ? page : page_search(heap, address);
}

/* The page in which @address is the start of slot number @slot, or NULL. */
static __always_inline struct page *page_of(const struct heap *heap, u64 address, u32 *slot)
{
	struct page *page = page_around(heap, address);

	return page && starts_slot(page, address, slot) ? page : NULL;
}

/* False if the page is no longer what it was. */
bool page_read_bits(const struct heap *heap, const struct page *page, struct gc_bits *bits);

/* Of a slot whose first word is @flags. */
static inline enum slot_state slot_state(const struct heap *heap, u64 address, u64 flags,
					 const struct gc_bits *bits)
{
	switch (flags & T_MASK) {
	case T_NONE:
		return SLOT_FREE;
	case T_MOVED:
		return SLOT_MOVED;
	case T_ZOMBIE:
		return SLOT_DEAD;
	default:
		return bits->unswept && !test_bit(bits->marked, gc_bit(heap, address)) ? SLOT_DEAD :
											 SLOT_LIVE;
	}
}

/* Of any address. */
enum slot_state address_state(const struct heap *heap, u64 address);

/* The flags of the live object at @address, or 0. */
u64 live_flags(const struct heap *heap, u64 address);

#endif
