// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#include <stdlib.h>
#include <unistd.h>

#include "inspect/ruby/memory.h"
#include "lib/proc.h"

/* A megabyte for a few stacks, and 16 for a large program's tables. Only what is used is resident. */
#define FEW_PAGES 256
#define MANY_PAGES 4096

#define EPOCH_STEP (1ULL << 52)

/* Enough for the deepest stack of new frames, and still soon spent in a cyclic list. */
#define READ_BUDGET 4000000

static const u64 *fetch(struct page_cache *cache, u64 address)
{
	const u64 page = address / CACHED_BYTES, at = page & cache->mask;
	const bool whole = pread(cache->fd, cache->pages[at], CACHED_BYTES, page * CACHED_BYTES) ==
			   CACHED_BYTES;

	cache->tags[at] = whole ? page | cache->epoch : 0;
	return memory_word(&cache->memory, address);
}

static noinline bool copy_any(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	while (len) {
		const u64 *word = memory_word(memory, address) ?:
					  fetch((struct page_cache *)memory, address);
		const size_t part = min_t(size_t, len, CACHED_BYTES - address % CACHED_BYTES);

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
	const u64 *word = memory_word(memory, address);

	if (!word || len != sizeof(u64) || address % sizeof(u64))
		return copy_any(memory, to, address, len);
	memcpy(to, word, sizeof(u64));
	return true;
}

static struct rprof_memory *open_cache(pid_t pid, size_t nr_pages)
{
	const int fd = proc_open(pid, "mem");
	struct page_cache *cache;

	if (fd < 0)
		return NULL;
	cache = xzalloc(sizeof(*cache) + nr_pages * sizeof(*cache->tags));
	*cache = (struct page_cache){ { copy }, fd, .mask = nr_pages - 1, .epoch = EPOCH_STEP };
	cache->pages = xreallocarray(NULL, nr_pages, sizeof(*cache->pages));
	return &cache->memory;
}

struct rprof_memory *memory_open(pid_t pid)
{
	return open_cache(pid, FEW_PAGES);
}

struct rprof_memory *memory_open_whole(pid_t pid)
{
	return open_cache(pid, MANY_PAGES);
}

void memory_close(struct rprof_memory *memory)
{
	struct page_cache *cache = (struct page_cache *)memory;

	if (!cache)
		return;
	close(cache->fd);
	free(cache->pages);
	free(cache);
}

struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm)
{
	struct page_cache *cache = (struct page_cache *)memory;

	cache->epoch += EPOCH_STEP;
	if (!cache->epoch) {
		memset(cache->tags, 0, (cache->mask + 1) * sizeof(*cache->tags));
		cache->epoch = EPOCH_STEP;
	}
	return (struct rprof_reader){ .memory = memory, .vm = vm, .budget = READ_BUDGET };
}
