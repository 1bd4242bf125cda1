/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Another process's memory, for a reader that visits all of it. Unlike ruby/memory.h it holds
 * enough for the tables of a large program, and a word that it has takes no call.
 */
#ifndef RPROF_INSPECT_HEAP_CACHE_H
#define RPROF_INSPECT_HEAP_CACHE_H

#include <sys/types.h>

#include "base/port.h"

#define CACHE_LINE_BYTES 4096
/* 16 MB, of which only what is used is ever resident. */
#define CACHE_LINES 4096

struct cache {
	struct rprof_memory memory;
	int fd; /* stays with the address space, through an exec or a reuse of the pid */
	u64 epoch; /* in the bits of a tag that no line's number has */
	u64 tags[CACHE_LINES];
	u64 (*lines)[CACHE_LINE_BYTES / sizeof(u64)];
};

/* Returns NULL and sets errno on failure. */
struct cache *cache_open(pid_t pid);
void cache_close(struct cache *cache);

void cache_forget(struct cache *cache);

/* The aligned word at @address if the cache has it, else NULL. */
static inline const u64 *cache_word(const struct cache *cache, u64 address)
{
	const u64 line = address / CACHE_LINE_BYTES;

	if (cache->tags[line % CACHE_LINES] != (line | cache->epoch))
		return NULL;
	return &cache->lines[line % CACHE_LINES][address % CACHE_LINE_BYTES / sizeof(u64)];
}

#endif
