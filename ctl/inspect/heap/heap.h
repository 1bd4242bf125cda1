/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One process's heap, open for reading, and the line of the dump that is being made. */
#ifndef RPROF_INSPECT_HEAP_HEAP_H
#define RPROF_INSPECT_HEAP_HEAP_H

#include "inspect/heap/buffer.h"
#include "inspect/heap/tables.h"
#include "inspect/ruby/classes.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/series.h"
#include "inspect/ruby/ruby.h"
#include "lib/intern.h"
#include "ruby/reader.h"

/* Far more than any object needs but for its items, and soon spent in a structure that loops. */
#define READS_PER_OBJECT (1U << 24)

/* What has been worked out once for an address or an id. Its values are freed with it. */
struct memo {
	struct address_table keys;
	void **values;
};

/* The references of one line. Those found by scanning go last, so they are kept apart. */
struct edges {
	struct buffer addresses, names;
	u64 count;
	bool any_named;
};

struct range {
	u64 start, end;
};

struct heap {
	const struct ruby *ruby;
	const struct rprof_layout *layout;
	struct series series;
	struct rprof_memory *memory;
	/* Its failure is that of the line being made. */
	struct rprof_reader reader;

	/* pages.c */
	struct address_table page_numbers;
	struct page *pages;
	u32 *page_hints;
	u64 page_list; /* the field of the objspace */

	/* blocks.c */
	struct range *mappings;
	size_t nr_mappings;
	u64 (*sizer)(const struct heap *heap, u64 address, u64 room); /* see malloc.h; or NULL */
	struct address_table claimed_blocks;

	struct memo symbols, class_names, variables, members, data_types;
	struct address_table generic_owners; /* objects with a table of instance variables */
	u64 *generic_tables;
	u64 fiber_ec; /* where in a fiber its ec is */
	u64 found; /* by the visitor of a search */

	/* The line being made. */
	struct buffer out, name;
	struct edges certain, scanned;
	u64 object, class;
	u64 strays; /* references that lead to no slot */
	bool unknown;
};

/* On failure, @err says why this Ruby's heap cannot be read. Close it either way, once or more. */
int heap_open(struct heap *heap, const struct ruby *ruby, struct error *err);
void heap_close(struct heap *heap);

/* For inspect: whether the heap can be read, and how well. The text lasts until the next call. */
const char *heap_support(const struct ruby *ruby);

/* Forgets all memory that has been read, and any failure. */
void heap_refresh(struct heap *heap);

/* A reader whose failure does not spoil the line being made. */
static inline struct rprof_reader heap_aside(const struct heap *heap)
{
	return (struct rprof_reader){
		.memory = heap->memory,
		.vm = &heap->ruby->vm,
		.budget = READS_PER_OBJECT,
	};
}

/* Whether @address is in a segment of the VM's file that has @flag, such as PF_W. */
bool is_in_vm_file(const struct heap *heap, u64 address, u32 flag);

/* NULL if there is none. */
void *memo_get(const struct memo *memo, u64 key);
void *memo_set(struct memo *memo, u64 key, void *value);

/* Unlike rprof_word() it may read on after a failure, so a loop needs a bound of its own. */
static inline u64 peek(struct heap *heap, u64 address)
{
	const u64 *word = memory_word(heap->memory, address);

	return word ? *word : rprof_word(&heap->reader, address);
}

/* The word at @address, or 0. A failure does not spoil the line being made. */
static inline u64 glance(const struct heap *heap, u64 address)
{
	const u64 *word = memory_word(heap->memory, address);
	struct rprof_reader r = heap_aside(heap);

	return word ? *word : rprof_word(&r, address);
}

static inline u32 peek_int(struct heap *heap, u64 address)
{
	return RPROF_WORD_PART(peek(heap, address), address);
}

/* Marks the object being read as one that makes no sense. */
static inline void tear(struct heap *heap)
{
	rprof_fail(&heap->reader, RPROF_MARK_INVALID);
}

static inline bool is_immediate(u64 value)
{
	return value & 7 || value <= 8;
}

#endif
