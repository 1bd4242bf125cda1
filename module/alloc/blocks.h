/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A set of malloc's blocks, as a hash table. A fork shares it, until either side has a change. */
#ifndef RPROF_ALLOC_BLOCKS_H
#define RPROF_ALLOC_BLOCKS_H

#include <linux/refcount.h>
#include <rprof/record.h>

/* In all the sets of an event: 256 MiB, which holds at least four million blocks. */
#define RPROF_MAX_BUCKETS (1 << 25)

struct rprof_blocks {
	refcount_t ref;
	u32 count;
	u32 mask;
	u64 seed;
	atomic_t *all_buckets;
	u64 buckets[]; /* addresses, or 0; at most half are in use */
};

/* The bucket that has @address, or else the empty one that it would get. */
static inline u32 rprof_blocks_find(const struct rprof_blocks *blocks, u64 address)
{
	u32 at = rprof_hash(blocks->seed, address) & blocks->mask;

	while (blocks->buckets[at] && blocks->buckets[at] != address)
		at = (at + 1) & blocks->mask;
	return at;
}

static inline bool rprof_blocks_have(const struct rprof_blocks *blocks, u64 address)
{
	return blocks && blocks->buckets[rprof_blocks_find(blocks, address)];
}

/* Whether it is nobody else's, and has room for @more. Only such a set may change. */
static inline bool rprof_blocks_may_change(const struct rprof_blocks *blocks, bool more)
{
	return blocks && refcount_read(&blocks->ref) == 1 &&
	       (!more || blocks->count <= blocks->mask / 2);
}

/* Gives a copy that may change, of @from or of no set; NULL without room. These two may sleep. */
struct rprof_blocks *rprof_blocks_copy(const struct rprof_blocks *from, atomic_t *all_buckets);
void rprof_blocks_put(struct rprof_blocks *blocks);

void rprof_blocks_add(struct rprof_blocks *blocks, u64 address);
void rprof_blocks_remove(struct rprof_blocks *blocks, u64 address);

#endif
