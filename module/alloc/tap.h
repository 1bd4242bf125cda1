/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Picks the blocks that malloc records, by their bytes. */
#ifndef RPROF_ALLOC_TAP_H
#define RPROF_ALLOC_TAP_H

#include "base/port.h"

/*
 * The bytes of the small blocks are laid end to end and cut into strides, and one byte of each stride
 * is picked at random. So no pattern in a program favours a block, and the weights add up to the
 * bytes, give or take one stride.
 */
struct rprof_tap {
	u64 large; /* from this size, a block is always picked; also the next stride's length */
	u64 skip; /* bytes before the next pick */
	u64 stride; /* the length of the one that it lies in */
	u64 rest; /* what that has from the pick on */
	u64 total; /* of the weights */
	u64 period;
	u64 random;
	bool thinned; /* since it was last restored */
};

void rprof_tap_init(struct rprof_tap *tap, u32 period, u64 seed);

u64 rprof_tap_pick(struct rprof_tap *tap, u64 size);

/* Returns the bytes that a block stands for, or 0 if it is not picked. */
static inline u64 rprof_tap_take(struct rprof_tap *tap, u64 size)
{
	if (unlikely(size > tap->skip || size >= tap->large))
		return rprof_tap_pick(tap, size);
	tap->skip -= size;
	return 0;
}

/* After a pick: heads for a stride of the period times 2 ** @strain, which is at most 32. */
void rprof_tap_thin(struct rprof_tap *tap, u32 strain);

/* Goes back to the period at once. */
void rprof_tap_restore(struct rprof_tap *tap);

#endif
