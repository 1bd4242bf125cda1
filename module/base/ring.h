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

struct rprof_part {
	const void *data;
	size_t len;
};

/* Appends all of the @count parts, which the reader sees together, or none and returns false. */
bool rprof_ring_write_parts(struct rprof_ring *ring, const struct rprof_part *parts, size_t count);

/* The same for one. */
static __always_inline bool rprof_ring_write(struct rprof_ring *ring, const void *data, size_t len)
{
	const u64 head = ring->head, at = head & (ring->size - 1);

	/* Pairs with the release in rprof_ring_read(): the bytes before tail are free. */
	if (unlikely(at + len > ring->size ||
		     head + len - rprof_load_acquire(&ring->tail) > ring->size))
		return rprof_ring_write_parts(ring, &(struct rprof_part){ data, len }, 1);
	memcpy(ring->data + at, data, len);
	rprof_store_release(&ring->head, head + len);
	return true;
}

/* How many bytes wait to be read. They end where a write ended. */
static inline u64 rprof_ring_used(const struct rprof_ring *ring)
{
	const u64 tail = rprof_load_acquire(&ring->tail);

	/* Pairs with the release in each write: the bytes before head are there. */
	return rprof_load_acquire(&ring->head) - tail;
}

/* Takes @len bytes, which rprof_ring_used() must have promised. */
void rprof_ring_read(struct rprof_ring *ring, void *to, size_t len);

#endif
