/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A flat ring of bytes, for one writer and one reader that never wait for each other. */
#ifndef RPROF_BASE_RING_H
#define RPROF_BASE_RING_H

#include "base/port.h"

/* Positions count bytes since the start and never wrap; each side writes only its own. */
struct rprof_ring {
	u8 *data;
	u64 size; /* a power of two */
	u64 head;
	u64 tail ____cacheline_aligned;
};

/* Appends all @len bytes, or none and returns false. */
bool rprof_ring_write(struct rprof_ring *ring, const void *data, size_t len);

struct rprof_part {
	const void *data;
	size_t len;
};

/* The same for @count parts, which the reader sees together. */
bool rprof_ring_write_parts(struct rprof_ring *ring, const struct rprof_part *parts, size_t count);

/* How many bytes wait to be read. They end where a write ended. */
static inline u64 rprof_ring_used(const struct rprof_ring *ring)
{
	const u64 tail = rprof_load_acquire(&ring->tail);

	/* Pairs with the release in rprof_ring_write_parts(): the bytes before head are there. */
	return rprof_load_acquire(&ring->head) - tail;
}

/* Takes @len bytes, which rprof_ring_used() must have promised. */
void rprof_ring_read(struct rprof_ring *ring, void *to, size_t len);

#endif
