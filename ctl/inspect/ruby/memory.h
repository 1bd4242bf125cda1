/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#ifndef RPROF_INSPECT_RUBY_MEMORY_H
#define RPROF_INSPECT_RUBY_MEMORY_H

#include <sys/types.h>

#include "ruby/reader.h"

#define CACHED_BYTES 4096

struct range {
	u64 start, end;
};

/* For bsearch(), of an address among things that start with a range. */
static inline int range_compare(const void *key, const void *item)
{
	const struct range *range = item;

	return *(const u64 *)key < range->start ? -1 : *(const u64 *)key >= range->end;
}

#define RUN_OF_ZEROS (~0ULL)

/* Whole pages, all of which have been touched, or none. */
struct memory_run {
	struct range range;
	u64 offset; /* in a copy of those that have, or RUN_OF_ZEROS */
	bool shared; /* with another process, or perhaps so; only if that was asked for */
};

struct memory_runs {
	struct memory_run *list; /* by address */
	size_t count;
	u64 bytes; /* that have been touched */
};

struct page_cache {
	struct rprof_memory memory;
	int fd; /* stays with the address space, through an exec or a reuse of the pid */
	bool gone; /* a read has found that address space ended */
	u64 mask; /* from a page's number to its place */
	u64 epoch; /* in the bits of a tag that no page's number has */
	u64 (*pages)[CACHED_BYTES / sizeof(u64)]; /* used in turn */
	u64 *tags; /* of those */
	/* Finds one whose place another has taken, by a hash of its tag. */
	u32 *by_hash;
	u32 nr_pages, next_page;
	bool reads_ahead;
	const char *copy;
	struct memory_runs runs;
	struct cached_page {
		u64 tag;
		const u64 *words; /* in @pages, or in @copy */
	} places[];
};

/* These return NULL and set errno on failure. The second is for a reader that visits all of it. */
struct rprof_memory *memory_open(pid_t pid);
struct rprof_memory *memory_open_whole(pid_t pid);
void memory_close(struct rprof_memory *memory);

/* From now on, what lies in @runs is read from a copy. Both must last. */
void memory_use_copy(struct rprof_memory *memory, const char *copy_bytes, struct memory_runs runs);

/*
 * Most of @runs is going to be read, so until the cache is full a page brings its neighbours along.
 * They must last until it starts afresh, which ends this.
 */
void memory_read_ahead(struct rprof_memory *memory, struct memory_runs runs);

static inline bool memory_is_gone(const struct rprof_memory *memory)
{
	return ((const struct page_cache *)memory)->gone;
}

/* Starts afresh: pages read so far are forgotten. */
struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm);

/* The aligned word at @address if its page has been read, else NULL. It takes no call. */
static inline const u64 *memory_word(const struct rprof_memory *memory, u64 address)
{
	const struct page_cache *cache = (const struct page_cache *)memory;
	const u64 page = address / CACHED_BYTES;
	const struct cached_page *place = &cache->places[page & cache->mask];

	if (unlikely(place->tag != (page | cache->epoch)))
		return NULL;
	/* Spares the caller's test for NULL. */
	if (!place->words)
		__builtin_unreachable();
	return &place->words[address % CACHED_BYTES / sizeof(u64)];
}

#endif
