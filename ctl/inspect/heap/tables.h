/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Steps through the target's arrays and st_tables, which may be of any length. */
#ifndef RPROF_INSPECT_HEAP_TABLES_H
#define RPROF_INSPECT_HEAP_TABLES_H

#include "inspect/ruby/memory.h"

#define WORD sizeof(u64)
#define MAX_ITEM_WORDS 4
/* 32 GB of references in one object. A longer one is torn. */
#define MAX_ITEMS_POWER 32

/* Unlike rprof_word() it may read on after a failure, so a loop needs a bound of its own. */
static __always_inline u64 quick_word(struct rprof_reader *r, u64 address)
{
	const u64 *word = memory_word(r->memory, address);

	return word ? *word : rprof_word(r, address);
}

static inline u32 quick_int(struct rprof_reader *r, u64 address)
{
	return RPROF_WORD_PART(quick_word(r, address), address);
}

/* Items of one to MAX_ITEM_WORDS words. */
struct items {
	struct rprof_reader *reader;
	u64 address, end;
	u32 item_bytes;
	u64 item[MAX_ITEM_WORDS];
};

static __always_inline void items_start(struct items *items, struct rprof_reader *r, u64 address,
					u64 count, u32 item_words)
{
	items->reader = r;
	items->address = address;
	items->item_bytes = item_words * WORD;
	items->end = address + count * items->item_bytes;
	if (count >> MAX_ITEMS_POWER)
		rprof_fail(r, RPROF_MARK_INVALID);
}

/* This spends none of the reader's budget: the first address that is not mapped ends a list. */
bool read_unbudgeted(struct rprof_reader *r, void *to, u64 address, size_t len);

/* NULL at the end, or once the reader has failed. */
static __always_inline const u64 *items_next(struct items *items)
{
	const u64 address = items->address;
	const u64 *word;

	if (address == items->end || items->reader->failure)
		return NULL;
	items->address += items->item_bytes;
	word = memory_word(items->reader->memory, address);
	/* What follows a shorter item is copied too, which takes less than a call. */
	if (likely(word && !(address % WORD) &&
		   address % CACHED_BYTES <= CACHED_BYTES - sizeof(items->item))) {
		memcpy(items->item, word, sizeof(items->item));
		return items->item;
	}
	return read_unbudgeted(items->reader, items->item, address, items->item_bytes) ?
		       items->item :
		       NULL;
}

/* A zeroed one is before the first entry. */
struct st_cursor {
	u64 key, value;
	struct items entries;
};

/* Moves @at to the next entry that has not been deleted, if there is one. @table may be 0. */
bool st_table_next(struct rprof_reader *r, u64 table, struct st_cursor *at);

/* Likewise for an rb_id_table, as id_table_next() in a third of the time. */
struct id_entries {
	u32 serial; /* of the entry's symbol */
	u64 value;
	u64 next, end;
};

static __always_inline bool id_entries_next(struct rprof_reader *r, u64 table,
					    struct id_entries *at)
{
	if (table && !at->end) {
		const u32 capacity = quick_int(r, table + ID_TABLE_CAPACITY);

		at->next = quick_word(r, table + ID_TABLE_ITEMS);
		at->end = at->next + (u64)capacity * ID_ITEM_SIZEOF;
		rprof_charge(r, capacity);
	}
	for (; at->next < at->end && !r->failure; at->next += ID_ITEM_SIZEOF) {
		at->serial = quick_word(r, at->next);
		if (at->serial) {
			at->value = quick_word(r, at->next + ID_ITEM_VALUE);
			at->next += ID_ITEM_SIZEOF;
			return !r->failure;
		}
	}
	return false;
}

/* As st_memsize() in st.c. */
u64 st_bytes(struct rprof_reader *r, u64 table);
u64 st_count(struct rprof_reader *r, u64 table);

/* include/ruby/st.h */
#define ST_TABLE_SIZEOF 56

/* Whether @table could be an rb_id_table, and its size in memory if so; else 0. */
u64 id_table_bytes(struct rprof_reader *r, u64 table);

#endif
