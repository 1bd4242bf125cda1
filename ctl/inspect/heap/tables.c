// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Steps through the target's arrays and st_tables. */
#include "inspect/heap/tables.h"

/* include/ruby/st.h: it starts with three bytes, which are powers of two. */
#define ST_BINS 24

/* id_table.c */
#define ID_TABLE_SIZEOF 24
#define ID_TABLE_COUNT 4

bool read_unbudgeted(struct rprof_reader *r, void *to, u64 address, size_t len)
{
	if (RPROF_UNTAGGED(address) <= RPROF_USER_WORD_MASK &&
	    rprof_copy(r->memory, to, address, len))
		return true;
	rprof_fail(r, RPROF_MARK_UNREADABLE);
	return false;
}

static void st_start(struct items *items, struct rprof_reader *r, u64 table)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u8 power = quick_int(r, table);
	const u64 start = quick_word(r, table + l->st_start);
	const u64 bound = quick_word(r, table + l->st_bound);

	if (power > MAX_ITEMS_POWER || bound > 1ULL << power || start > bound)
		rprof_fail(r, RPROF_MARK_INVALID);
	items_start(items, r, quick_word(r, table + l->st_entries) + start * ST_ENTRY_SIZEOF,
		    bound - start, ST_ENTRY_SIZEOF / WORD);
}

bool st_table_next(struct rprof_reader *r, u64 table, struct st_cursor *at)
{
	const u64 *entry;

	if (table && !at->entries.reader)
		st_start(&at->entries, r, table);
	do
		entry = items_next(&at->entries);
	while (entry && *entry == ST_ENTRY_DELETED);
	if (!entry)
		return false;
	at->key = entry[ST_ENTRY_KEY / WORD];
	at->value = entry[ST_ENTRY_KEY / WORD + 1];
	return true;
}

u64 st_bytes(struct rprof_reader *r, u64 table)
{
	const u32 powers = table ? quick_int(r, table) : 0;
	const u8 entries = powers, bins = powers >> 8, bin_size = powers >> 16;

	if (!table || entries > MAX_ITEMS_POWER || bins + bin_size > MAX_ITEMS_POWER + 4)
		return 0;
	return ST_TABLE_SIZEOF + ((u64)ST_ENTRY_SIZEOF << entries) +
	       (quick_word(r, table + ST_BINS) ? 1ULL << (bins + bin_size) : 0);
}

u64 st_count(struct rprof_reader *r, u64 table)
{
	return quick_word(r, table + r->vm->layout.st_size);
}

u64 id_table_bytes(struct rprof_reader *r, u64 table)
{
	const u32 capacity = table ? quick_int(r, table) : 0;

	if (!table || capacity & (capacity - 1) || quick_int(r, table + ID_TABLE_COUNT) > capacity)
		return 0;
	return ID_TABLE_SIZEOF + (u64)capacity * ID_ITEM_SIZEOF;
}
