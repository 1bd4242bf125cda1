// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Caches another process's memory, a page at a time. */
#include <stdlib.h>
#include <unistd.h>

#include "inspect/heap/cache.h"
#include "lib/proc.h"

#define EPOCH_STEP (1ULL << 52)

static const u64 *fetch(struct cache *cache, u64 address)
{
	const u64 line = address / CACHE_LINE_BYTES;
	const size_t at = line % CACHE_LINES;

	cache->tags[at] = 0;
	if (pread(cache->fd, cache->lines[at], CACHE_LINE_BYTES, line * CACHE_LINE_BYTES) ==
	    CACHE_LINE_BYTES)
		cache->tags[at] = line | cache->epoch;
	return cache_word(cache, address);
}

static __attribute__((__noinline__)) bool copy_any(struct cache *cache, void *to, u64 address,
						   size_t len)
{
	while (len) {
		const u64 *word = cache_word(cache, address) ?: fetch(cache, address);
		const size_t part =
			min_t(size_t, len, CACHE_LINE_BYTES - address % CACHE_LINE_BYTES);

		if (!word)
			return false;
		to = mempcpy(to, (const char *)word + address % sizeof(u64), part);
		address += part;
		len -= part;
	}
	return true;
}

static bool copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	struct cache *cache = (struct cache *)memory;
	const u64 *word = cache_word(cache, address);

	if (!word || len != sizeof(u64) || address % sizeof(u64))
		return copy_any(cache, to, address, len);
	memcpy(to, word, sizeof(u64));
	return true;
}

struct cache *cache_open(pid_t pid)
{
	const int fd = proc_open(pid, "mem");
	struct cache *cache;

	if (fd < 0)
		return NULL;
	cache = xzalloc(sizeof(*cache));
	cache->memory.copy = copy;
	cache->fd = fd;
	cache->epoch = EPOCH_STEP;
	cache->lines = xreallocarray(NULL, CACHE_LINES, sizeof(*cache->lines));
	return cache;
}

void cache_close(struct cache *cache)
{
	if (!cache)
		return;
	close(cache->fd);
	free(cache->lines);
	free(cache);
}

void cache_forget(struct cache *cache)
{
	cache->epoch += EPOCH_STEP;
	if (!cache->epoch) {
		memset(cache->tags, 0, sizeof(cache->tags));
		cache->epoch = EPOCH_STEP;
	}
}
