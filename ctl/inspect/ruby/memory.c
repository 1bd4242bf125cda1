// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inspect/ruby/memory.h"
#include "lib/proc.h"

/* A megabyte for a few stacks, and 64 for a large program's tables. Only what is used is resident. */
#define FEW_PAGES 256
#define MANY_PAGES 16384

#define PLACES_PER_PAGE 4
/* A read costs the kernel as much as two pages do, and a page fault in the cache as another two. */
#define AHEAD_BYTES 65536ULL
#define HUGE_PAGE_BYTES (2 << 20)

#define EPOCH_STEP (1ULL << 52)

/* Enough for the deepest stack of new frames, and still soon spent in a cyclic list. */
#define READ_BUDGET 4000000

static void enter(struct page_cache *cache, u64 start, const u64 *words)
{
	const u64 page = start / CACHED_BYTES;

	cache->places[page & cache->mask] = (struct cached_page){ page | cache->epoch, words };
}

static u32 *hash_place(const struct page_cache *cache, u64 start)
{
	return &cache->by_hash[(start / CACHED_BYTES * GOLDEN_RATIO_64 >> 32) & cache->mask];
}

/*
 * Whole mappings can have the same places, by the luck of their addresses or because malloc aligns
 * its arenas. Their pages then take turns, but are not read again.
 */
static const u64 *held_page(const struct page_cache *cache, u64 start)
{
	const u32 number = *hash_place(cache, start);

	return cache->tags[number] == (start / CACHED_BYTES | cache->epoch) ? cache->pages[number] :
									      NULL;
}

static bool is_held(const struct page_cache *cache, u64 start)
{
	return memory_word(&cache->memory, start) || held_page(cache, start);
}

/* The pages of @run around @start that are worth one read: none of them is in the cache. */
static struct range stretch_around(const struct page_cache *cache, const struct memory_run *run,
				   u64 start)
{
	const u64 first = max_t(u64, run->range.start, start & -AHEAD_BYTES);
	const u64 end = min_t(u64, run->range.end, (start & -AHEAD_BYTES) + AHEAD_BYTES);
	struct range stretch = { start, start + CACHED_BYTES };

	while (stretch.start > first && !is_held(cache, stretch.start - CACHED_BYTES))
		stretch.start -= CACHED_BYTES;
	while (stretch.end < end && !is_held(cache, stretch.end))
		stretch.end += CACHED_BYTES;
	return stretch;
}

static void read_pages(struct page_cache *cache, struct range stretch)
{
	const ssize_t len = pread(cache->fd, cache->pages[cache->next_page],
				  stretch.end - stretch.start, stretch.start);

	cache->gone |= !len;
	for (ssize_t at = 0; at + CACHED_BYTES <= len; at += CACHED_BYTES) {
		const u64 *words = cache->pages[cache->next_page];
		u64 *tag = &cache->tags[cache->next_page];

		if (cache->places[*tag & cache->mask].words == words)
			cache->places[*tag & cache->mask].tag = 0;
		*tag = (stretch.start + at) / CACHED_BYTES | cache->epoch;
		*hash_place(cache, stretch.start + at) = cache->next_page;
		enter(cache, stretch.start + at, words);
		cache->next_page = (cache->next_page + 1) % cache->nr_pages;
	}
	if (cache->next_page + AHEAD_BYTES / CACHED_BYTES > cache->nr_pages)
		cache->reads_ahead = false;
}

static const u64 *fetch(struct page_cache *cache, u64 address)
{
	static const u64 zeros[CACHED_BYTES / sizeof(u64)];
	const u64 start = address & -CACHED_BYTES;
	const u64 *held = held_page(cache, start);
	const struct memory_run *run = NULL;

	if (held) {
		enter(cache, start, held);
		return memory_word(&cache->memory, address);
	}
	if (cache->runs.count)
		run = bsearch(&start, cache->runs.list, cache->runs.count, sizeof(*run),
			      range_compare);
	if (run && run->offset == RUN_OF_ZEROS)
		enter(cache, start, zeros);
	else if (run && cache->copy)
		enter(cache, start,
		      (const u64 *)(cache->copy + run->offset + (start - run->range.start)));
	else if (run && cache->reads_ahead)
		read_pages(cache, stretch_around(cache, run, start));
	if (!memory_word(&cache->memory, address))
		read_pages(cache, (struct range){ start, start + CACHED_BYTES });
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
	const size_t nr_places = PLACES_PER_PAGE * nr_pages;
	const size_t bytes = nr_pages * CACHED_BYTES;
	const int fd = proc_open(pid, "mem");
	struct page_cache *cache;

	if (fd < 0)
		return NULL;
	cache = xzalloc(sizeof(*cache) + nr_places * sizeof(*cache->places));
	*cache = (struct page_cache){ { copy }, fd, .mask = nr_places - 1, .epoch = EPOCH_STEP };
	/* Before the first huge page, each would take a fault of its own. */
	cache->pages = aligned_alloc(min_t(size_t, bytes, HUGE_PAGE_BYTES), bytes);
	cache->tags = xzalloc(nr_pages * sizeof(*cache->tags));
	cache->by_hash = xzalloc(nr_places * sizeof(*cache->by_hash));
	cache->nr_pages = nr_pages;
	if (cache->pages)
		return &cache->memory;
	memory_close(&cache->memory);
	return NULL;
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
	free(cache->tags);
	free(cache->by_hash);
	free(cache);
}

void memory_use_copy(struct rprof_memory *memory, const char *copy_bytes, struct memory_runs runs)
{
	struct page_cache *cache = (struct page_cache *)memory;

	cache->copy = copy_bytes;
	cache->runs = runs;
}

void memory_read_ahead(struct rprof_memory *memory, struct memory_runs runs)
{
	struct page_cache *cache = (struct page_cache *)memory;

	cache->runs = runs;
	cache->reads_ahead = true;
	madvise(cache->pages, (size_t)cache->nr_pages * CACHED_BYTES, MADV_HUGEPAGE);
}

struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm)
{
	struct page_cache *cache = (struct page_cache *)memory;

	cache->next_page = 0;
	if (!cache->copy)
		cache->runs.count = 0;
	cache->epoch += EPOCH_STEP;
	if (!cache->epoch) {
		memset(cache->places, 0, (cache->mask + 1) * sizeof(*cache->places));
		memset(cache->tags, 0, cache->nr_pages * sizeof(*cache->tags));
		cache->epoch = EPOCH_STEP;
	}
	return (struct rprof_reader){ .memory = memory, .vm = vm, .budget = READ_BUDGET };
}
