/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes the line of each object: what ObjectSpace.dump_all says of it, and what it refers to. */
#ifndef RPROF_INSPECT_HEAP_OBJECT_H
#define RPROF_INSPECT_HEAP_OBJECT_H

#include "inspect/heap/edges.h"

/* What can be read after the start of any slot: no member of a layout lies further. */
#define MIN_SLOT_COPY 256

struct object {
	u64 address;
	u64 flags;
	const u64 *words; /* a copy of its slot, of at least MIN_SLOT_COPY bytes */
	u32 slot_size;
};

static inline u64 slot_word(const struct object *object, u32 offset)
{
	return object->words[offset % MIN_SLOT_COPY / WORD];
}

struct slot_range {
	u32 page; /* its number */
	u32 first, end;
	const struct gc_bits *bits;
	bool scans; /* or else an object that has to be scanned only becomes wanted */
};

struct tally {
	u64 objects, torn;
	u64 slot_bytes, outside_bytes;
};

#define FLUSH_BYTES (1 << 19)

/*
 * Adds the lines of the live objects in @slots to heap->out, until that has FLUSH_BYTES, and moves
 * their first to where it has stopped. False if they cannot be read.
 */
bool objects_put(struct heap *heap, struct slot_range *slots, struct tally *tally);

/* As dump_all spells the type in @flags. */
const char *type_name(u64 flags);
/* Likewise for the kind of an imemo. Empty if that is not known. */
const char *imemo_name(const struct heap *heap, u64 flags);

/* Each adds the members of its type to the line, and returns the bytes outside the slot. */
typedef u64 type_reader(struct heap *heap, const struct object *object);

type_reader read_plain, read_float, read_bignum, read_pair; /* simple.c */
type_reader read_regexp, read_match, read_file;
type_reader read_string, read_symbol; /* string.c */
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
