// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A set of malloc's blocks, as a hash table. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "alloc/blocks.h"

/* Rather lose track of a block than push the machine out of memory. */
#define GFP_BLOCKS (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

#define MIN_BUCKETS 256U

void rprof_blocks_add(struct rprof_blocks *blocks, u64 address)
{
	u64 *bucket = &blocks->buckets[rprof_blocks_find(blocks, address)];

	blocks->count += !*bucket;
	*bucket = address;
}

/* Each later member of the run moves up into the gap, unless its own bucket lies after that. */
void rprof_blocks_remove(struct rprof_blocks *blocks, u64 address)
{
	const u32 mask = blocks->mask;
	u32 gap = rprof_blocks_find(blocks, address), at;

	if (!blocks->buckets[gap])
		return;
	for (at = (gap + 1) & mask; blocks->buckets[at]; at = (at + 1) & mask) {
		const u32 own = rprof_hash(blocks->seed, blocks->buckets[at]);

		if (((at - own) & mask) >= ((at - gap) & mask)) {
			blocks->buckets[gap] = blocks->buckets[at];
			gap = at;
		}
	}
	blocks->buckets[gap] = 0;
	blocks->count--;
}

struct rprof_blocks *rprof_blocks_copy(const struct rprof_blocks *from, atomic_t *all_buckets)
{
	const u32 size = roundup_pow_of_two(max(from ? 3 * from->count : 0, MIN_BUCKETS));
	struct rprof_blocks *blocks = NULL;

	if (atomic_read(all_buckets) + size > RPROF_MAX_BUCKETS)
		return NULL;
	if (atomic_add_return(size, all_buckets) <= RPROF_MAX_BUCKETS)
		blocks = kvzalloc(struct_size(blocks, buckets, size), GFP_BLOCKS);
	if (!blocks) {
		atomic_sub(size, all_buckets);
		return NULL;
	}
	refcount_set(&blocks->ref, 1);
	blocks->mask = size - 1;
	blocks->seed = get_random_u64();
	blocks->all_buckets = all_buckets;

	for (u32 i = 0; from && i <= from->mask; i++) {
		if (from->buckets[i])
			rprof_blocks_add(blocks, from->buckets[i]);
		if (!(i % MIN_BUCKETS))
			cond_resched();
	}
	return blocks;
}

void rprof_blocks_put(struct rprof_blocks *blocks)
{
	if (blocks && refcount_dec_and_test(&blocks->ref)) {
		atomic_sub(blocks->mask + 1, blocks->all_buckets);
		kvfree(blocks);
	}
}
