/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#ifndef RPROF_INSPECT_RUBY_MEMORY_H
#define RPROF_INSPECT_RUBY_MEMORY_H

#include <sys/types.h>

#include "ruby/reader.h"

#define CACHED_BYTES 4096

struct page_cache {
	struct rprof_memory memory;
	int fd; /* stays with the address space, through an exec or a reuse of the pid */
	u64 mask; /* from a page's number to its place */
	u64 epoch; /* in the bits of a tag that no page's number has */
	u64 (*pages)[CACHED_BYTES / sizeof(u64)];
	u64 tags[];
};

/* These return NULL and set errno on failure. The second is for a reader that visits all of it. */
struct rprof_memory *memory_open(pid_t pid);
struct rprof_memory *memory_open_whole(pid_t pid);
void memory_close(struct rprof_memory *memory);

/* Starts afresh: pages read so far are forgotten. */
struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm);

/* The aligned word at @address if its page has been read, else NULL. It takes no call. */
static inline const u64 *memory_word(const struct rprof_memory *memory, u64 address)
{
	const struct page_cache *cache = (const struct page_cache *)memory;
	const u64 page = address / CACHED_BYTES, at = page & cache->mask;

	if (cache->tags[at] != (page | cache->epoch))
		return NULL;
	return &cache->pages[at][address % CACHED_BYTES / sizeof(u64)];
}

#endif
