// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ring gives back what it took, in order, and refuses only what does not fit. */
#include <stdlib.h>

#include "base/ring.h"

#include "harness.h"

#define SIZE 256

static u8 bytes[SIZE];
static struct rprof_ring ring = { .data = bytes, .size = SIZE };

/* The byte at each position of the stream; the period is no divisor of the ring's size. */
static u8 expected(u64 position)
{
	return position % 251;
}

static bool write_next(size_t len)
{
	u8 chunk[SIZE + 8];

	for (size_t i = 0; i < len; i++)
		chunk[i] = expected(ring.head + i);
	return rprof_ring_write(&ring, chunk, len);
}

static bool read_next(size_t len)
{
	const u64 start = ring.tail;
	u8 chunk[SIZE];

	rprof_ring_read(&ring, chunk, len);
	for (size_t i = 0; i < len; i++)
		if (chunk[i] != expected(start + i))
			return false;
	return true;
}

TEST(random_writes_and_reads_agree_with_a_queue)
{
	unsigned int seed = 1;
	u64 used = 0;

	for (int round = 0; round < 20000; round++) {
		const size_t len = rand_r(&seed) % (SIZE + 8);
		const bool fits = used + len <= SIZE;
		size_t taken;

		ASSERT_EQ(fits, write_next(len));
		used += fits ? len : 0;
		ASSERT_EQ(used, rprof_ring_used(&ring));

		taken = rand_r(&seed) % (used + 1);
		ASSERT_TRUE(read_next(taken));
		used -= taken;
	}
}

TEST_HARNESS_MAIN
