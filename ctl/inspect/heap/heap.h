/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One process's heap, open for reading, and the line of the dump that is being made. */
#ifndef RPROF_INSPECT_HEAP_HEAP_H
#define RPROF_INSPECT_HEAP_HEAP_H

#include "inspect/heap/buffer.h"
#include "inspect/heap/copy.h"
#include "inspect/heap/tables.h"
#include "inspect/ruby/classes.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/series.h"
#include "inspect/ruby/ruby.h"
#include "lib/arena.h"
#include "lib/intern.h"
#include "ruby/reader.h"

/* Far more than any object needs but for its items, and soon spent in a structure that loops. */
#define READS_PER_OBJECT (1U << 24)

/* What has been worked out once for an address or an id. Its values are freed with it. */
struct memo {
	struct address_table keys;
	void **values;
	struct arena arena; /* holds them */
};

/* The references of one line. Those found by scanning go last, so they are kept apart. */
struct edges {
	struct buffer addresses, names; /* packed, each name is with its address */
	u64 count;
	u64 nr_names; /* in JSON, the edges after the last that has a name are still to get "" */
};

struct heap {
	const struct ruby *ruby;
	const struct rprof_layout *layout;
	struct series series;
	const struct heap_copy *copy; /* NULL if the process itself is read */
	struct memory_runs runs; /* of the process, then */
	struct rprof_memory *memory;
	/* Its failure is that of the line being made. */
	struct rprof_reader reader;

	/* pages.c */
	struct address_table page_numbers;
	struct page *pages;
	struct page **page_hints;
	bool *near_pages; /* rules out nearly all words that are in no page; see near_index() */
	struct range span; /* of all pages */
	bool sweeping;
	u64 page_list; /* the field of the objspace */

	/* blocks.c */
	struct mappings all_mappings;
	struct range *mappings; /* where malloc could have blocks */
	size_t nr_mappings;
	const struct malloc *malloc; /* NULL if it is none that is known */
	struct {
		u64 root;
		u8 class_shift, page_shift;
	} jemalloc;
	struct address_table claimed_blocks;

	struct symbol_chunk **symbols; /* as in Ruby's own table; NULL for one that is not known */
	u32 nr_symbol_chunks;
	struct memo symbol_names, class_names, variables, members, data_types;
	struct address_table generic_owners; /* objects with a table of instance variables */
	u64 *generic_tables;
	u64 fiber_ec; /* where in a fiber its ec is */
	u64 found; /* by the visitor of a search */

	/* The line being made. */
	bool packed; /* and not JSON; see heap_format.h */
	bool known_kinds[UINT8_MAX + 1]; /* that a packed line has spelled out */
	struct buffer out, name;
	struct edges certain, scanned;
	u64 object, class;
	u64 strays; /* references that lead to no slot */
	bool unknown;
};

/* On failure, @err says why this Ruby's heap cannot be read. Close it either way, once or more. */
int heap_open(struct heap *heap, const struct ruby *ruby, struct error *err);
/* The same, as the process was when @copy was made. */
int heap_open_copy(struct heap *heap, const struct ruby *ruby, const struct heap_copy *copy,
		   struct error *err);
void heap_close(struct heap *heap);

/* For inspect: whether the heap can be read, and how well. The text lasts until the next call. */
const char *heap_support(const struct ruby *ruby);

/* Forgets all memory that has been read, and any failure. */
void heap_refresh(struct heap *heap);

/*
 * Once, before all is read. It finds heap->runs, unless there are some. It lasts until a refresh,
 * since a process that runs outdates it.
 */
void heap_read_ahead(struct heap *heap);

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
/* Zeroed bytes that last as long as @memo. */
void *memo_alloc(struct memo *memo, size_t size);
/* The same, as the value of a @key that is new. */
void *memo_add(struct memo *memo, u64 key, size_t size);

/* For the line being made; see quick_word(). */
static __always_inline u64 peek(struct heap *heap, u64 address)
{
	return quick_word(&heap->reader, address);
}

static __always_inline u32 peek_int(struct heap *heap, u64 address)
{
	return RPROF_WORD_PART(peek(heap, address), address);
}

u64 glance_afresh(const struct heap *heap, u64 address);

/* The word at @address, or 0. A failure does not spoil the line being made. */
static __always_inline u64 glance(const struct heap *heap, u64 address)
{
	const u64 *word = memory_word(heap->memory, address);

	return word ? *word : glance_afresh(heap, address);
}

/* Of what is known to be a String, with these flags; as rprof_chain_bytes(), from the cache. */
static inline struct rprof_bytes string_bytes(struct rprof_reader *r, u64 string, u64 flags)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (flags & RSTRING_NOEMBED)
		return (struct rprof_bytes){ quick_word(r, string + l->string_ptr),
					     quick_word(r, string + l->string_len) };
	if (l->string_embedded_len_mask == RPROF_ABSENT)
		return (struct rprof_bytes){ string + l->string_embedded,
					     quick_word(r, string + l->string_len) };
	return (struct rprof_bytes){ string + l->string_embedded,
				     rprof_bit_field(flags, l->string_embedded_len_mask) };
}

/* @len bytes, which last until the next read; NULL on failure. They may be copied to @spare. */
static inline const char *view_bytes(const struct heap *heap, u64 address, size_t len, char *spare)
{
	const u64 *word = memory_word(heap->memory, address);

	if (word && address % CACHED_BYTES + len <= CACHED_BYTES)
		return (const char *)word + address % WORD;
	return rprof_copy(heap->memory, spare, address & INT64_MAX, len) ? spare : NULL;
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
