// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Collects the references of the line being made. */
#include "inspect/heap/edges.h"
#include "inspect/heap/pages.h"

/* After this many values that are none, the rest of an object is not worth reading. */
#define MAX_STRAYS 16

/* Ruby leaves an object's class out of its references. */
static bool is_reference(const struct heap *heap, u64 value)
{
	return !is_immediate(value) && value != heap->class;
}

/* Each item comes with the comma before it. */
static void add_address(struct edges *edges, u64 value)
{
	put(&edges->addresses, ", ");
	put_address(&edges->addresses, value);
	edges->count++;
}

static void add(struct edges *edges, u64 value, const char *name)
{
	add_address(edges, value);
	put(&edges->names, ", \"");
	if (name) {
		put(&edges->names, name);
		edges->any_named = true;
	}
	put(&edges->names, "\"");
}

bool edges_want(struct heap *heap, u64 value)
{
	u32 slot;
	struct page *page = page_of(heap, value, &slot);

	if (!page && page_adopt(heap, value))
		page = page_of(heap, value, &slot);
	if (page)
		set_bit(page->wanted, slot);
	else if (++heap->strays == MAX_STRAYS)
		tear(heap);
	return page;
}

void refer(struct heap *heap, u64 value, const char *name)
{
	if (is_reference(heap, value) && edges_want(heap, value))
		add(&heap->certain, value, name);
}

void refer_item(struct heap *heap, u64 value, u64 index)
{
	if (!is_reference(heap, value) || !edges_want(heap, value))
		return;
	add_address(&heap->certain, value);
	put(&heap->certain.names, ", ");
	put_number(&heap->certain.names, index);
	heap->certain.any_named = true;
}

static bool is_other_object(const struct heap *heap, u64 word)
{
	return is_reference(heap, word) && *page_hint(heap, word) && word != heap->object &&
	       address_state(heap, word) == SLOT_LIVE;
}

void refer_if_live(struct heap *heap, u64 word, const char *name)
{
	if (is_other_object(heap, word))
		refer(heap, word, name);
}

void refer_scanned(struct heap *heap, u64 word, const char *name)
{
	if (is_other_object(heap, word) && edges_want(heap, word))
		add(&heap->scanned, word, name);
}

void refer_words(struct heap *heap, u64 address, u64 count, edge_visitor *visit, const char *name)
{
	struct items words;
	const u64 *word;

	items_start(&words, &heap->reader, address, count, 1);
	while ((word = items_next(&words)))
		if (!is_immediate(*word) && (visit == refer || *page_hint(heap, *word)))
			visit(heap, *word, name);
}

void refer_id_table(struct heap *heap, u64 table)
{
	struct id_cursor at = {};

	while (id_table_next(&heap->reader, table, &at))
		refer_if_live(heap, at.value, NULL);
}

void refer_st_table(struct heap *heap, u64 table)
{
	struct st_cursor at = {};

	while (st_table_next(&heap->reader, table, &at))
		refer_if_live(heap, at.value, NULL);
}

static void clear(struct edges *edges)
{
	edges->addresses.len = 0;
	edges->names.len = 0;
	edges->count = 0;
	edges->any_named = false;
}

void edges_start(struct heap *heap, u64 object, u64 class)
{
	heap->reader = heap_aside(heap);
	heap->object = object;
	heap->class = class;
	heap->strays = 0;
	heap->unknown = false;
	clear(&heap->certain);
	clear(&heap->scanned);
}

static void put_list(struct buffer *out, const struct buffer *first, const struct buffer *second)
{
	const size_t comma = strlen(", ");

	put(out, "[");
	if (first->len)
		put_bytes(out, first->data + comma, first->len - comma);
	if (second->len)
		put_bytes(out, second->data + (first->len ? 0 : comma),
			  second->len - (first->len ? 0 : comma));
	put(out, "]");
}

void edges_put(struct heap *heap)
{
	const struct edges *certain = &heap->certain, *scanned = &heap->scanned;
	struct buffer *out = &heap->out;

	if (heap->strays)
		tear(heap);
	if (certain->count || scanned->count || !heap->object) {
		put_key(out, "references");
		put_list(out, &certain->addresses, &scanned->addresses);
	}
	if (certain->any_named || scanned->any_named) {
		put_key(out, "reference_names");
		put_list(out, &certain->names, &scanned->names);
	}
	if (scanned->count)
		put_count(out, "references_scanned", scanned->count);
	put_if(out, "references_unknown", heap->unknown || heap->reader.failure);
	put_if(out, "torn", heap->reader.failure);
}
