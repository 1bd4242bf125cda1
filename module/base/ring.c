// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A flat ring of bytes, for one writer and one reader that never wait for each other. */
#include "base/ring.h"

u64 rprof_ring_used(const struct rprof_ring *ring)
{
	/* Pairs with the release in rprof_ring_read(): the bytes before tail are free. */
	u64 tail = rprof_load_acquire(&ring->tail);

	/* Pairs with the release in rprof_ring_write_parts(): the bytes before head are there. */
	return rprof_load_acquire(&ring->head) - tail;
}

bool rprof_ring_write_parts(struct rprof_ring *ring, const struct rprof_part *parts, size_t count)
{
	u64 room = ring->size - rprof_ring_used(ring);
	u64 head = ring->head;

	for (; count; count--, parts++) {
		size_t at = head & (ring->size - 1);
		size_t first = min_t(size_t, parts->len, ring->size - at);

		if (parts->len > room)
			return false;
		if (first)
			memcpy(ring->data + at, parts->data, first);
		if (first < parts->len)
			memcpy(ring->data, (const u8 *)parts->data + first, parts->len - first);
		head += parts->len;
		room -= parts->len;
	}
	rprof_store_release(&ring->head, head);
	return true;
}

bool rprof_ring_write(struct rprof_ring *ring, const void *data, size_t len)
{
	return rprof_ring_write_parts(ring, &(struct rprof_part){ data, len }, 1);
}

void rprof_ring_read(struct rprof_ring *ring, void *to, size_t len)
{
	size_t at = ring->tail & (ring->size - 1);
	size_t first = min_t(size_t, len, ring->size - at);

	memcpy(to, ring->data + at, first);
	memcpy((u8 *)to + first, ring->data, len - first);
	rprof_store_release(&ring->tail, ring->tail + len);
}
