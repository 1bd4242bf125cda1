/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Looks names up in the classes of a live process. */
#ifndef RPROF_INSPECT_RUBY_CLASSES_H
#define RPROF_INSPECT_RUBY_CLASSES_H

#include "inspect/ruby/ruby.h"
#include "ruby/owner.h"
#include "ruby/reader.h"

/* Where a T_DATA object keeps its pointer; see struct RData. */
#define RDATA_DATA 32
/* constant.h: rb_const_entry_t */
#define CONST_ENTRY_VALUE 8

enum class_table {
	CLASS_CONSTANTS,
	CLASS_METHODS,
};

/* In an rb_id_table. A zeroed one is at the start. */
struct id_cursor {
	u32 next;
	u32 serial; /* of the entry's symbol; see rprof_symbol_name() */
	u64 value;
};

/* Moves to the next entry of @table, which may be 0. False at the end, or if @r has failed. */
bool id_table_next(struct rprof_reader *r, u64 table, struct id_cursor *at);

/* Whether the layout has what these need. */
bool classes_readable(const struct ruby *ruby);

u64 object_class(struct rprof_reader *r, const struct ruby *ruby);
bool is_class(struct rprof_reader *r, u64 value);

/* Its rb_id_table, which may be 0. */
u64 class_table_of(struct rprof_reader *r, u64 class, enum class_table table);

/*
 * The entry for a name in *@class or its ancestors, or 0. Leaves *@class at the one that has it.
 * *@serial is that of the name, or 0 until it is known.
 */
u64 class_lookup(struct rprof_reader *r, u64 *class, enum class_table table, const char *name,
		 size_t len, u32 *serial);

/* A list of the names there that are most like @name, or NULL. The caller frees it. */
char *class_nearest(struct rprof_reader *r, u64 class, enum class_table table, const char *name,
		    size_t len);

u64 constant_value(struct rprof_reader *r, u64 entry);
bool constant_is_autoload(u64 value);

/* These cut what does not fit. */
void class_name(struct rprof_reader *r, u64 class, char *text, size_t size);
void string_text(struct rprof_reader *r, u64 string, char *text, size_t size);

#endif
