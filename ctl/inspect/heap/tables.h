/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Steps through the target's arrays and st_tables, which may be of any length. */
#ifndef RPROF_INSPECT_HEAP_TABLES_H
#define RPROF_INSPECT_HEAP_TABLES_H

#include "ruby/reader.h"

#define WORD sizeof(u64)
#define MAX_ITEM_WORDS 4
#define CHUNK_WORDS (24 * MAX_ITEM_WORDS)

/* Items of one to MAX_ITEM_WORDS words. */
struct items {
	struct rprof_reader *reader;
	u64 address;
	u64 words_left;
	u32 item_words;
	const u64 *next, *end;
	u64 chunk[CHUNK_WORDS];
};

void items_start(struct items *items, struct rprof_reader *r, u64 address, u64 count,
		 u32 item_words);
bool items_refill(struct items *items);

/* NULL at the end, or once the reader has failed. */
static inline const u64 *items_next(struct items *items)
{
	if (items->next == items->end && !items_refill(items))
		return NULL;
	items->next += items->item_words;
	return items->next - items->item_words;
}

/* A zeroed one is before the first entry. */
struct st_cursor {
	u64 key, value;
	struct items entries;
};

/* Moves @at to the next entry that has not been deleted, if there is one. @table may be 0. */
bool st_table_next(struct rprof_reader *r, u64 table, struct st_cursor *at);

/* As st_memsize() in st.c. */
u64 st_bytes(struct rprof_reader *r, u64 table);
u64 st_count(struct rprof_reader *r, u64 table);

/* include/ruby/st.h */
#define ST_TABLE_SIZEOF 56

/* Whether @table could be an rb_id_table, and its size in memory if so; else 0. */
u64 id_table_bytes(struct rprof_reader *r, u64 table);

#endif
