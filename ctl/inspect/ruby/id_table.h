/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads an rb_id_table, in which a class keeps its constants and its methods. */
#ifndef RPROF_INSPECT_RUBY_ID_TABLE_H
#define RPROF_INSPECT_RUBY_ID_TABLE_H

#include "ruby/reader.h"

/* A zeroed cursor is at the start. */
struct id_cursor {
	u32 next;
	u32 serial; /* of the entry's symbol; see rprof_symbol_name() */
	u64 value;
};

/* Moves to the next entry of @table, which may be 0. False at the end, or if @r has failed. */
bool id_table_next(struct rprof_reader *r, u64 table, struct id_cursor *at);

#endif
