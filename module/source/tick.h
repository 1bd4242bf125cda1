/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tick: a pinned hrtimer on each CPU. */
#ifndef RPROF_SOURCE_TICK_H
#define RPROF_SOURCE_TICK_H

#include "source/source.h"

struct rprof_tick {
	struct rprof_source source;
	u32 period; /* in ns */
	struct tick_timer __percpu *timers;
	struct hlist_node hotplug;
};

int rprof_tick_init(void);
void rprof_tick_exit(void);

int rprof_tick_arm(struct rprof_source *source, struct rprof_request *request);
void rprof_tick_disarm(struct rprof_source *source);

#define RPROF_TICK_OPS(arm_fn)                                                        \
	.size = sizeof(struct rprof_tick), .needs = RPROF_NEEDS(RATE), .arm = arm_fn, \
	.disarm = rprof_tick_disarm

#endif
