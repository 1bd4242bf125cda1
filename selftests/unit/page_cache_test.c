// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The cache of a process's pages, on the test's own memory: a page that it holds shows no change. */
#include <sys/mman.h>

#include "inspect/ruby/memory.h"
#include "lib/base.h"

#include "harness.h"

/* Addresses this far apart have one place, in a cache of either size. */
#define STRIDE (256UL << 20)
#define NR_RIVALS 2

static u64 read_word(struct rprof_memory *memory, const u64 *address)
{
	u64 word = 0;

	rprof_copy(memory, &word, (uintptr_t)address, sizeof(word));
	return word;
}

TEST(pages_with_one_place_are_read_once_until_the_cache_starts_afresh)
{
	char *room = mmap(NULL, NR_RIVALS * STRIDE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct rprof_memory *memory = memory_open_whole(getpid());

	ASSERT_NE(MAP_FAILED, room);
	ASSERT_NE(NULL, memory);
	for (u64 round = 0; round < 3; round++) {
		for (u64 i = 0; i < NR_RIVALS; i++) {
			u64 *word = (u64 *)(room + i * STRIDE);

			*word = 100 * round + i + 1;
			ASSERT_EQ(i + 1, read_word(memory, word));
		}
	}
	memory_reader(memory, NULL);
	for (u64 i = 0; i < NR_RIVALS; i++)
		ASSERT_EQ(201 + i, read_word(memory, (u64 *)(room + i * STRIDE)));
	memory_close(memory);
}

TEST(a_page_that_has_left_the_cache_is_not_mistaken_for_its_successor)
{
	const size_t count = 4096, step = CACHED_BYTES / sizeof(u64);
	u64 *words = xzalloc(count * CACHED_BYTES);
	struct rprof_memory *memory = memory_open(getpid());

	ASSERT_NE(NULL, memory);
	for (size_t i = 0; i < count; i++)
		words[i * step] = i + 1;
	for (size_t i = 0; i < 8 * count; i++) {
		const size_t page = i * i % (count - 3);

		ASSERT_EQ(page + 1, read_word(memory, &words[page * step]));
	}
	memory_close(memory);
	free(words);
}

TEST_HARNESS_MAIN
