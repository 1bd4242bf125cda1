/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes the line of one object: what ObjectSpace.dump_all says of it, and what it refers to. */
#ifndef RPROF_INSPECT_HEAP_OBJECT_H
#define RPROF_INSPECT_HEAP_OBJECT_H

#include "inspect/heap/edges.h"
#include "inspect/heap/pages.h"

struct object {
	u64 address;
	u64 flags;
	u32 slot_size;
};

/* Adds the line to heap->out. Afterwards heap->reader has failed if the object is torn. */
void object_put(struct heap *heap, const struct object *object, const struct gc_bits *bits);

/* As dump_all spells the type in @flags. */
const char *type_name(u64 flags);

/* Each adds the members of its type to the line, and returns the bytes outside the slot. */
typedef u64 type_reader(struct heap *heap, const struct object *object);

type_reader read_array, read_hash, read_struct; /* collection.c */
type_reader read_class; /* class.c */
type_reader read_data; /* data.c */
type_reader read_imemo; /* imemo.c */

/* Ruby 4.0's Set, whose table is at @table. */
u64 read_set(struct heap *heap, u64 table);

/* Those that wait for a Ractor. It comes before the scan that finds the rest of what one holds. */
void refer_messages(struct heap *heap, u64 ractor);

/* Whether the method has been removed or redefined since a cache took @cme, which it lets go. */
bool is_outdated_method(const struct heap *heap, u64 cme);

/* A class's rb_id_table of call caches. */
u64 read_call_caches(struct heap *heap, u64 table);

/*
 * Claims the structure of a T_DATA, and tells whether it has to be scanned. Those come last in a
 * dump, when no scan can stray into the structure of another.
 */
bool data_needs_scan(struct heap *heap, const struct object *object);

/* The name of a T_DATA's type, or NULL. */
const char *data_type_name(struct heap *heap, u64 address);

#endif
