/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The waits of fibers and of M:N threads, which no context switch shows. */
#ifndef RPROF_SOURCE_PARK_H
#define RPROF_SOURCE_PARK_H

#include "ruby/park.h"
#include "source/source.h"

extern const struct rprof_source_ops rprof_park_ops;

/* Has rprofctl arm the source for this target. */
__cold void rprof_ask_for_parking(struct rprof_hit *hit);

/* For a hit of wall that has a reader. @thread is 0 on a native thread that runs no Ruby thread. */
static inline void rprof_look_for_parking(struct rprof_hit *hit, u64 thread)
{
	struct rprof_reader *r = &hit->walker.reader;
	bool parks;

	if (READ_ONCE(hit->target->parking) != RPROF_PARKING_NONE)
		return;
	parks = thread ? rprof_parks(r, thread) : rprof_newest_is_mn(r);
	if (!rprof_recover(r) && unlikely(parks))
		rprof_ask_for_parking(hit);
}

#endif
