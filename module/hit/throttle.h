/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Holds events to a share of a CPU. Each CPU meters its own hits, and once a second the meters are
 * judged together, because a thread may wander over all CPUs. Times are in cycles.
 */
#ifndef RPROF_HIT_THROTTLE_H
#define RPROF_HIT_THROTTLE_H

#include "base/port.h"

/* A pace is the time that must pass for each unit spent on hits, in these fractions. */
#define RPROF_PACE_UNIT 256

/* Running totals, which the judge reads from another CPU. */
struct rprof_usage {
	u64 hits;
	u64 spent; /* in handlers */
	u64 paced; /* of that, in hits that rprof_meter_admits() let through */
	u64 skipped;
};

/* One event on one CPU. The judge sets @pace, which is 0 until then; the rest is the CPU's own. */
struct rprof_meter {
	struct rprof_usage usage;
	u64 resume;
	u32 pace;
};

/* For a meter with a pace: whether to record a hit. One that is refused is counted. */
bool rprof_meter_admits(struct rprof_meter *meter, u64 now);

/* Pays for an admitted hit, by refusing others for @pace times as long as it took. */
void rprof_meter_charge(struct rprof_meter *meter, u32 pace, u64 began, u64 spent);

#define RPROF_MAX_STRAIN 32

/*
 * For a source that makes its hits rarer by itself, and pays for all: how much of its credit the
 * meter has used, up to RPROF_MAX_STRAIN for all of it.
 */
u32 rprof_meter_strain(const struct rprof_meter *meter, u64 now);

/* What one meter took in one window. */
struct rprof_load {
	u64 fixed; /* what skipping cannot save: the traps, and the skipping itself */
	u64 flexible;
	bool held; /* it would have taken more */
};

/* @trap is what a hit costs outside its handler, and @paced whether the meter had a pace. */
struct rprof_load rprof_load_between(const struct rprof_usage *then, const struct rprof_usage *now,
				     u64 trap, bool paced);

/* The pace that holds all of @loads together to @budget in each @window, or 0 if none is needed. */
u32 rprof_pace_for(const struct rprof_load *loads, size_t count, u64 budget, u64 window);

/*
 * Whether events that have @budget each, and took @taken, must share one. Those of one thread
 * compete for its time, so it can starve while none of them is over its own.
 */
bool rprof_must_share(const u64 *taken, size_t count, u64 budget);

#endif
