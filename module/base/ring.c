// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A flat ring of bytes, for one writer and one reader that never wait for each other. */
#include "base/ring.h"

static noinline void wrap(struct rprof_ring *ring, size_t at, const struct rprof_part *part)
{
	const size_t first = ring->size - at;

	memcpy(ring->data + at, part->data, first);
	memcpy(ring->data, (const u8 *)part->data + first, part->len - first);
}

bool rprof_ring_write_parts(struct rprof_ring *ring, const struct rprof_part *parts, size_t count)
{
	const struct rprof_part *const end = parts + count;
	/* Pairs with the release in rprof_ring_read(): the bytes before tail are free. */
	const u64 limit = rprof_load_acquire(&ring->tail) + ring->size;
	u64 head = ring->head;

	for (; parts < end; parts++) {
		const size_t at = head & (ring->size - 1), len = parts->len;

		if (len > limit - head)
			return false;
		head += len;
		if (unlikely(at + len > ring->size))
			wrap(ring, at, parts);
		else if (len)
			memcpy(ring->data + at, parts->data, len);
	}
	rprof_store_release(&ring->head, head);
	return true;
}

void rprof_ring_read(struct rprof_ring *ring, void *to, size_t len)
{
	size_t at = ring->tail & (ring->size - 1);
	size_t first = min_t(size_t, len, ring->size - at);

	memcpy(to, ring->data + at, first);
	memcpy((u8 *)to + first, ring->data, len - first);
	rprof_store_release(&ring->tail, ring->tail + len);
}
