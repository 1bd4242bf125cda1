// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the era: the time since the last major GC, for which old objects keep their addresses. */
#include "ruby/seen.h"

/*
 * A major GC frees and moves old objects while it runs. The two counts must add up, since nothing
 * else proves where they are.
 */
static u64 find_era(struct rprof_reader *r, u64 stamp, u64 gc_count, u32 gc_mode)
{
	const u64 reason = r->vm->gc_reason;
	u64 majors, minors;
	bool in_major;

	if (!reason)
		return stamp;
	in_major = gc_mode != GC_MODE_NONE && rprof_int(r, reason) & GPR_FLAG_MAJOR_MASK;
	majors = rprof_load(r, reason + GC_MAJOR_COUNT);
	minors = rprof_load(r, reason + GC_MINOR_COUNT);
	if (rprof_recover(r) || in_major || majors + minors != gc_count)
		return stamp;
	return rprof_stamp(stamp >> 32, majors, RPROF_STAMP_ERA);
}

void rprof_seen_advance(struct rprof_seen *seen, struct rprof_reader *r, u64 phase, u64 gc_count,
			u32 gc_mode)
{
	const u64 era = find_era(r, phase, gc_count, gc_mode);
	struct rprof_trail *trail = &seen->trail;
	u64 stamp = phase, next = phase;

	/* A minor GC moves nothing, and what it frees was dead before its sweep began. */
	if (era != phase)
		stamp = next = rprof_stamp(phase >> 32, gc_count, GC_MODE_NONE);
	if (era != phase && gc_mode == GC_MODE_MARKING)
		stamp = rprof_stamp(phase >> 32, gc_count - 1, GC_MODE_NONE);
	seen->phase = phase;
	seen->next = next;
	if (stamp == seen->stamp && era == seen->era)
		return;

	trail->keyed = era == seen->era ? min_t(u32, trail->keyed, trail->aged) : 0;
	trail->aged = RPROF_TRAIL_KEYS;
	seen->stamp = stamp;
	seen->era = era;
}
