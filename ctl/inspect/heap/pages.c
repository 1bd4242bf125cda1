// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the pages of the heap. No header declares the objspace, so each guess is checked. */
#include <stdlib.h>

#include "inspect/heap/pages.h"
#include "lib/array.h"

/* Fewer than a Ruby has when it starts. */
#define MIN_PAGES 8
/* 256 GB in the smallest pages. */
#define MAX_PAGES (1U << 24)

/* gc.c: after its start, a page has a free list, a list node, and then its bitmaps. */
#define START_TO_BITMAPS 32
#define PAGE_BEFORE_SWEEP 1

/* darray.h */
#define DARRAY_ITEMS 16

static bool read_page(const struct heap *heap, u64 header, struct page *page)
{
	const struct series *series = &heap->series;
	/* Then the header starts with the size of its slots, and their count follows. */
	const bool sized = series->allocator.page_slot_size != RPROF_ABSENT;
	const u64 bytes = 1U << series->page_shift;
	struct rprof_reader r = heap_aside(heap);
	const u32 counts = quick_int(&r, header);
	u64 body;

	page->header = header;
	page->start = quick_word(&r, header + series->page_start);
	page->slot_size = sized ? (u16)counts : RPROF_BASE_SLOT;
	page->nr_slots = sized ? counts >> 16 : (u16)counts;
	page->bytes = page->nr_slots * page->slot_size;
	body = page->start & -bytes;
	return page->nr_slots && page->slot_size >= RPROF_BASE_SLOT && !(page->slot_size % WORD) &&
	       page->start - body + (u64)page->nr_slots * page->slot_size <= bytes && !r.failure;
}

/* A page's body starts with the address of its header. */
static u64 header_around(const struct heap *heap, u64 address)
{
	return glance(heap, address & -(1ULL << heap->series.page_shift));
}

/* The body of a page that is @trusted is not looked at before its slots are. */
static bool add_page(struct heap *heap, u64 header, bool trusted)
{
	const uintptr_t before = (uintptr_t)heap->pages;
	u32 count = heap->page_numbers.count;
	struct page page = {};

	if (!read_page(heap, header, &page) || count == MAX_PAGES ||
	    (!trusted && header_around(heap, page.start) != header) ||
	    address_intern(&heap->page_numbers, page.start >> heap->series.page_shift) != count)
		return false;
	page.stem = stem_of(page.start);
	array_append(heap->pages, count, page);
	for (u32 i = (uintptr_t)heap->pages == before ? count - 1 : 0; i < count; i++)
		*page_hint(heap, heap->pages[i].start) = &heap->pages[i];
	heap->near_pages[near_index(page.start)] = true;
	heap->span.start = heap->span.end ? min_t(u64, heap->span.start, page.start) : page.start;
	heap->span.end = max_t(u64, heap->span.end, page.start + page.bytes);
	return true;
}

/* Takes @field for objspace->heap_pages.sorted. Pages without slots are passed over. */
static void add_listed_pages(struct heap *heap, u64 field)
{
	struct rprof_reader r = heap_aside(heap);
	const u64 list = rprof_word(&r, field);
	const bool darray = heap->series.darray_pages;
	const u64 count = rprof_word(&r, darray ? list : field + WORD);
	const u64 items = list + (darray ? DARRAY_ITEMS : 0);

	if (count < MIN_PAGES || count > MAX_PAGES)
		return;
	/* A page's header points to other pages too, but not with each of its words. */
	for (u64 i = 0; i < MIN_PAGES; i++) {
		const u64 header = rprof_word(&r, items + i * WORD);

		if (is_immediate(header))
			return;
		rprof_word(&r, header);
	}
	for (u64 i = 0; i < count && !r.failure; i++)
		add_page(heap, rprof_word(&r, items + i * WORD),
			 heap->page_numbers.count >= MIN_PAGES);
}

bool pages_find(struct heap *heap)
{
	const struct rprof_vm *vm = &heap->ruby->vm;

	address_table_free(&heap->page_numbers);
	heap->span = (struct range){};
	free(heap->page_hints);
	heap->page_hints = xzalloc(NR_PAGE_HINTS * sizeof(*heap->page_hints));
	heap->near_pages = heap->near_pages ?: xzalloc((UINT16_MAX + 1) * sizeof(bool));
	/* The list lies between these two. */
	for (u64 field = vm->gc_flags & -WORD; field < vm->gc_count; field += WORD) {
		add_listed_pages(heap, field);
		if (heap->page_numbers.count) {
			heap->page_list = field;
			return true;
		}
	}
	return false;
}

bool page_adopt(struct heap *heap, u64 address)
{
	return add_page(heap, header_around(heap, address), false);
}

struct page *page_search(const struct heap *heap, u64 address)
{
	u32 number;

	/* In a heap of gigabytes, any word has a hint. */
	if (range_compare(&address, &heap->span))
		return NULL;
	number = address_find(&heap->page_numbers, address >> heap->series.page_shift);
	if (number == ADDRESS_UNKNOWN || !is_in_page(&heap->pages[number], address))
		return NULL;
	return &heap->pages[number];
}

static bool is_unswept(const struct heap *heap, const struct page *page)
{
	const u64 flags = page->header + heap->series.page_flags;

	return heap->sweeping && RPROF_WORD_PART(glance(heap, flags), flags) & PAGE_BEFORE_SWEEP;
}

bool page_read_bits(const struct heap *heap, const struct page *page, struct gc_bits *bits)
{
	const u32 bytes = WORD * ((1U << heap->series.page_shift) / RPROF_BASE_SLOT / 64 + 1);
	const u64 first = page->header + heap->series.page_start + START_TO_BITMAPS;
	struct rprof_reader r = heap_aside(heap);
	struct page now;

	bits->unswept = is_unswept(heap, page);
	rprof_read_bytes(&r, bits->unprotected, first, bytes);
	rprof_read_bytes(&r, bits->marked, first + bytes, bytes);
	rprof_read_bytes(&r, bits->uncollectible, first + 2 * bytes, bytes);
	for (u32 i = 0; i < bytes / WORD && !r.failure; i++)
		bits->settled[i] = ~bits->unprotected[i] & bits->marked[i] & bits->uncollectible[i];
	return !r.failure && read_page(heap, page->header, &now) && now.start == page->start &&
	       now.slot_size == page->slot_size && header_around(heap, page->start) == page->header;
}

enum slot_state address_state(const struct heap *heap, u64 address)
{
	struct gc_bits bits;
	u32 slot;
	const struct page *page = page_of(heap, address, &slot);

	if (!page)
		return page_around(heap, address) ? SLOT_INSIDE : SLOT_OUTSIDE;
	if (test_bit(page->written, slot))
		return SLOT_LIVE;
	bits.unswept = is_unswept(heap, page);
	if (bits.unswept && !page_read_bits(heap, page, &bits))
		return SLOT_OUTSIDE;
	return slot_state(heap, address, glance(heap, address), &bits);
}

u64 live_flags(const struct heap *heap, u64 address)
{
	return address_state(heap, address) == SLOT_LIVE ? glance(heap, address) : 0;
}
