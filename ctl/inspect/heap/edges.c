// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Collects the references of the line being made. */
#include "inspect/heap/edges.h"

/* After this many values that are none, the rest of an object is not worth reading. */
#define MAX_STRAYS 16

/* Ruby leaves an object's class out of its references. */
static __always_inline const struct page *want_reference(struct heap *heap, u64 value)
{
	return is_immediate(value) || value == heap->class ? NULL : edges_want(heap, value);
}

/* Each item comes with the comma before it. */
static __always_inline void add_address(struct edges *edges, const struct page *page, u64 value)
{
	put_addressed(&edges->addresses, ", \"0x", &page->stem, value);
}

/* Gives an empty name to each of the first @count edges that has none. */
static __always_inline void fill_names(struct edges *edges, u64 count)
{
	for (; edges->nr_names < count; edges->nr_names++)
		put(&edges->names, ", \"\"");
}

static noinline void add_named(const struct heap *heap, struct edges *edges,
			       const struct page *page, u64 value, const char *name)
{
	const size_t len = strlen(name);

	if (heap->packed) {
		pack_word(&edges->addresses, PACKED_NAMED, value);
		pack_bytes(&edges->addresses, name, len);
	} else {
		add_address(edges, page, value);
		fill_names(edges, edges->count);
		put_quoted(&edges->names, ", \"", name, len);
		edges->nr_names++;
	}
	edges->count++;
}

static __always_inline void add(const struct heap *heap, struct edges *edges,
				const struct page *page, u64 value, const char *name)
{
	if (name) {
		add_named(heap, edges, page, value, name);
		return;
	}
	edges->count++;
	if (heap->packed)
		pack_word(&edges->addresses, PACKED_EDGE, value);
	else
		add_address(edges, page, value);
}

const struct page *edges_want_unknown(struct heap *heap, u64 value)
{
	u32 slot;
	struct page *page = page_adopt(heap, value) ? page_of(heap, value, &slot) : NULL;

	if (page)
		set_bit(page->wanted, slot);
	else if (++heap->strays == MAX_STRAYS)
		tear(heap);
	return page;
}

static noinline void refer_any(struct heap *heap, u64 value, const char *name)
{
	const struct page *page = want_reference(heap, value);

	if (page)
		add(heap, &heap->certain, page, value, name);
}

/* The usual case calls nothing until its end, so it saves no registers. */
void refer(struct heap *heap, u64 value, const char *name)
{
	struct page *page = *page_hint(heap, value);
	u32 slot;

	if (is_immediate(value))
		return;
	if (!page || !is_in_page(page, value) || !starts_slot(page, value, &slot) || !name ||
	    value == heap->class) {
		refer_any(heap, value, name);
		return;
	}
	set_bit(page->wanted, slot);
	add_named(heap, &heap->certain, page, value, name);
}

__always_inline void refer_item(struct heap *heap, u64 value, u32 index)
{
	const struct page *page = want_reference(heap, value);
	struct edges *edges = &heap->certain;

	if (!page)
		return;
	if (heap->packed) {
		pack_word(&edges->addresses, PACKED_ITEM, value);
		put_bytes(&edges->addresses, (const char *)&index, sizeof(index));
	} else {
		add_address(edges, page, value);
		fill_names(edges, edges->count);
		put_counted(&edges->names, ", ", index);
		edges->nr_names++;
	}
	edges->count++;
}

void refer_items(struct heap *heap, u64 address, u64 count)
{
	struct items items;
	const u64 *item;

	items_start(&items, &heap->reader, address, count, 1);
	for (u32 i = 0; (item = items_next(&items)); i++)
		refer_item(heap, *item, i);
}

/* A word counts only if it is the address of another live object. */
static __always_inline void add_if_live(struct heap *heap, struct edges *edges, u64 word,
					const char *name)
{
	static const struct gc_bits swept;
	u32 slot;
	struct page *page = page_of(heap, word, &slot);

	if (!page || word == heap->class || word == heap->object)
		return;
	if (!test_bit(page->wanted, slot)) {
		if ((heap->sweeping ?
			     address_state(heap, word) :
			     slot_state(heap, word, glance(heap, word), &swept)) != SLOT_LIVE)
			return;
		set_bit(page->wanted, slot);
	}
	add(heap, edges, page, word, name);
}

void refer_if_slot(struct heap *heap, u64 word, const char *name)
{
	add_if_live(heap, &heap->certain, word, name);
}

void refer_scanned(struct heap *heap, u64 word, const char *name)
{
	add_if_live(heap, &heap->scanned, word, name);
}

/* Judging a word reads on, which would end a view, so the candidates are picked out first. */
static __always_inline void add_among(struct heap *heap, struct edges *edges, const char *bytes,
				      size_t count, const char *name)
{
	u64 found[MAX_COPIED_WORDS], *end = found;
	const bool *near = heap->near_pages;

#pragma GCC unroll 4
	for (const char *at = bytes; at < bytes + count * WORD; at += WORD) {
		if (likely(!near[near_index(word_at(at))]))
			continue;
		/* Then the test loads only the bytes that it needs. */
		__asm__ volatile("" ::: "memory");
		*end++ = word_at(at);
	}
	for (const u64 *word = found; word < end; word++)
		add_if_live(heap, edges, *word, name);
}

void refer_copied(struct heap *heap, const u64 *words, size_t count)
{
	add_among(heap, &heap->certain, (const char *)words, count, NULL);
}

void refer_words(struct heap *heap, u64 address, u64 count, edge_visitor *visit, const char *name)
{
	struct edges *edges = visit == refer_scanned ? &heap->scanned : &heap->certain;
	u64 spare[MAX_COPIED_WORDS];

	if (count >> MAX_ITEMS_POWER)
		tear(heap);
	while (count && !heap->reader.failure) {
		const size_t words = min_t(u64, count, MAX_COPIED_WORDS);
		const char *bytes = view_bytes(heap, address, words * WORD, (char *)spare);

		if (!bytes) {
			rprof_fail(&heap->reader, RPROF_MARK_UNREADABLE);
			break;
		}
		add_among(heap, edges, bytes, words, name);
		address += words * WORD;
		count -= words;
	}
}

void refer_id_table(struct heap *heap, u64 table)
{
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at))
		refer_if_live(heap, at.value, NULL);
}

void refer_st_table(struct heap *heap, u64 table)
{
	struct st_cursor at = {};

	while (st_table_next(&heap->reader, table, &at))
		refer_if_live(heap, at.value, NULL);
}

static __always_inline void put_list(struct buffer *out, const char *key,
				     const struct buffer *first, const struct buffer *second)
{
	const size_t comma = strlen(", ");
	/* The key takes the place of the first comma. */
	char *start = buffer_extend(out, strlen(key) + first->len + second->len - comma + 1);
	char *to = start + strlen(key) - comma;

	if (first->len)
		to = mempcpy(to, first->data, first->len);
	if (second->len)
		to = mempcpy(to, second->data, second->len);
	*to = ']';
	memcpy(start, key, strlen(key));
}

static void put_as_json(struct heap *heap)
{
	struct edges *certain = &heap->certain, *scanned = &heap->scanned;

	put_list(&heap->out, KEY("references") "[", &certain->addresses, &scanned->addresses);
	if (certain->nr_names || scanned->nr_names) {
		fill_names(certain, certain->count);
		fill_names(scanned, scanned->count);
		put_list(&heap->out, KEY("reference_names") "[", &certain->names, &scanned->names);
	}
}

static void put_packed(struct buffer *out, const struct edges *edges)
{
	if (edges->count)
		put_bytes(out, edges->addresses.data, edges->addresses.len);
}

static void clear(struct edges *edges)
{
	edges->addresses.len = 0;
	edges->names.len = 0;
	edges->count = 0;
	edges->nr_names = 0;
}

void edges_put_some(struct heap *heap)
{
	if (heap->packed) {
		put_packed(&heap->out, &heap->certain);
		put_packed(&heap->out, &heap->scanned);
	} else {
		put_as_json(heap);
	}
	clear(&heap->certain);
	if (heap->scanned.count) {
		tell_count(heap, "references_scanned", LINE_SCANNED, heap->scanned.count);
		clear(&heap->scanned);
	}
}
