// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Picks the blocks that malloc records, by their bytes. */
#include <rprof/record.h>

#include "alloc/tap.h"

/*
 * No stride is made longer than this part of the bytes so far, which bounds the error of their sum.
 * However strict the throttle, that takes only 44 records for each doubling of the sum.
 */
#define LEAST_STRIDES 64

static void next_stride(struct rprof_tap *tap)
{
	const u64 place = rprof_hash(rprof_hash(++tap->random, 0), 0) % tap->large;

	tap->stride = tap->large;
	tap->skip = tap->rest + place;
	tap->rest = tap->stride - place;
}

void rprof_tap_restore(struct rprof_tap *tap)
{
	tap->large = tap->period;
	tap->rest = 0;
	tap->thinned = false;
	next_stride(tap);
}

void rprof_tap_init(struct rprof_tap *tap, u32 period, u64 seed)
{
	*tap = (struct rprof_tap){ .period = period, .random = seed };
	rprof_tap_restore(tap);
}

u64 rprof_tap_pick(struct rprof_tap *tap, u64 size)
{
	u64 weight = 0;

	if (size >= tap->large) {
		tap->total += size;
		return size;
	}
	/* The block is shorter than a new stride, so this ends within three turns. */
	while (size > tap->skip) {
		size -= tap->skip;
		weight += tap->stride;
		next_stride(tap);
	}
	tap->skip -= size;
	tap->total += weight;
	return weight;
}

void rprof_tap_thin(struct rprof_tap *tap, u32 strain)
{
	const u64 most = min_t(u64, 2 * tap->large, tap->total / LEAST_STRIDES);

	tap->large = max_t(u64, min_t(u64, tap->period << strain, most), tap->period);
	tap->thinned |= tap->large > tap->period;
}
