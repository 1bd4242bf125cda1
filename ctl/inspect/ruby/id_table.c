// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads an rb_id_table, in which a class keeps its constants and its methods. */
#include "inspect/ruby/id_table.h"

bool id_table_next(struct rprof_reader *r, u64 table, struct id_cursor *at)
{
	const u32 capacity = table ? rprof_int(r, table + ID_TABLE_CAPACITY) : 0;
	const u64 items = table ? rprof_word(r, table + ID_TABLE_ITEMS) : 0;

	while (at->next < capacity && !r->failure) {
		const u64 item = items + (u64)at->next++ * ID_ITEM_SIZEOF;

		at->serial = rprof_int(r, item);
		at->value = rprof_word(r, item + ID_ITEM_VALUE);
		if (at->serial)
			return !r->failure;
	}
	return false;
}
