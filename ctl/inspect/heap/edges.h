/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Collects the references of the line being made. A name may be NULL. */
#ifndef RPROF_INSPECT_HEAP_EDGES_H
#define RPROF_INSPECT_HEAP_EDGES_H

#include "inspect/heap/line.h"
#include "inspect/heap/pages.h"

typedef void edge_visitor(struct heap *heap, u64 value, const char *name);

/* For a Ruby value. */
edge_visitor refer;
void refer_item(struct heap *heap, u64 value, u32 index);
/* For the @count values at @address. */
void refer_items(struct heap *heap, u64 address, u64 count);

/* The rest of the next. */
edge_visitor refer_if_slot;

/* For a word in a structure that is known, which is a reference if it is an object's address. */
static inline void refer_if_live(struct heap *heap, u64 word, const char *name)
{
	if (heap->near_pages[near_index(word)])
		refer_if_slot(heap, word, name);
}

/* For any other word. */
edge_visitor refer_scanned;

/* @visit is one of the last two. */
void refer_words(struct heap *heap, u64 address, u64 count, edge_visitor *visit, const char *name);

/* As refer_if_live(), for each of at most this many words that have been read. */
#define MAX_COPIED_WORDS 64
void refer_copied(struct heap *heap, const u64 *words, size_t count);

/* For the values in a table, as refer_if_live(). */
void refer_id_table(struct heap *heap, u64 table);
void refer_st_table(struct heap *heap, u64 table);

/* The rest of the next two. */
const struct page *edges_want_unknown(struct heap *heap, u64 value);
void edges_put_some(struct heap *heap);

/* Notes that @value has to be in the dump. Returns its page, or NULL and tears the line. */
static __always_inline const struct page *edges_want(struct heap *heap, u64 value)
{
	u32 slot;
	struct page *page = page_of(heap, value, &slot);

	if (unlikely(!page))
		return edges_want_unknown(heap, value);
	set_bit(page->wanted, slot);
	return page;
}

/* Adds the references to the line. */
static inline void edges_put(struct heap *heap)
{
	if (heap->certain.count || heap->scanned.count)
		edges_put_some(heap);
	else if (!heap->object && !heap->packed)
		put(&heap->out, KEY("references") "[]");
	if (likely(!heap->strays && !heap->unknown && !heap->reader.failure))
		return;
	if (heap->strays)
		tear(heap);
	tell_if(heap, "references_unknown", LINE_UNKNOWN, true);
	remark_if(heap, "torn", heap->reader.failure);
}

/* Begins a line for @object, which is 0 for a root. */
static inline void edges_start(struct heap *heap, u64 object)
{
	heap->reader.budget = READS_PER_OBJECT;
	heap->reader.failure = RPROF_MARK_NONE;
	heap->object = object;
	heap->class = 0;
	heap->strays = 0;
	heap->unknown = false;
}

#endif
