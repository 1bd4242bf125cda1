/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Collects the references of the line being made. A name is escaped already, or NULL. */
#ifndef RPROF_INSPECT_HEAP_EDGES_H
#define RPROF_INSPECT_HEAP_EDGES_H

#include "inspect/heap/heap.h"

typedef void edge_visitor(struct heap *heap, u64 value, const char *name);

/* For a Ruby value. */
edge_visitor refer;
void refer_item(struct heap *heap, u64 value, u64 index);

/* For a word in a structure that is known, which is a reference if it is an object's address. */
edge_visitor refer_if_live;

/* For any other word. */
edge_visitor refer_scanned;

void refer_words(struct heap *heap, u64 address, u64 count, edge_visitor *visit, const char *name);

/* For the values in a table, as refer_if_live(). */
void refer_id_table(struct heap *heap, u64 table);
void refer_st_table(struct heap *heap, u64 table);

/* Notes that @value has to be in the dump. False, and the line is torn, if it is no slot. */
bool edges_want(struct heap *heap, u64 value);

/* Begins a line for @object, which is 0 for a root. */
void edges_start(struct heap *heap, u64 object, u64 class);

/* Adds the references to the line. */
void edges_put(struct heap *heap);

#endif
