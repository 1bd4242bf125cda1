/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The per-CPU state that handlers work in. */
#ifndef RPROF_HIT_BUFFERS_H
#define RPROF_HIT_BUFFERS_H

#include <linux/sizes.h>
#include <rprof/netlink.h>

#include "expr/filter.h"
#include "hit/target.h"
#include "hit/throttle.h"

/* A second of samples at 1000 Hz under 100 frames, or seven of the deepest. */
#define RPROF_RING_SIZE SZ_1M

struct rprof_buffers {
	struct rprof_seen seen;
	struct rprof_sent sent;
	struct rprof_memory memory;
	struct rprof_rule_cache rules;
	u64 head[RPROF_MAX_SAMPLE_HEAD / 8];
	bool unwound; /* the lane's last sample has the last walk on this trail */
	struct rprof_native_trail trail;
	u64 code[RPROF_MAX_CODE / 8];
	u8 ring[RPROF_RING_SIZE];
};

struct rprof_machine_buffers {
	struct rprof_machine machine;
	u64 values[RPROF_MAX_VALUES / 8];
};

struct rprof_cpu {
	struct rprof_buffers *buffers;
	struct rprof_machine_buffers *machine; /* once the session has a program */
	bool busy;
	u16 lane;
	struct rprof_recent recent;
	struct rprof_ring ring;
	u64 timed_calls; /* that a kretprobe has seen begin */
	struct rprof_losses losses[RPROF_MAX_EVENTS];
	struct rprof_meter meters[RPROF_MAX_EVENTS];
	struct rprof_meter exempt_meter; /* for all sources that are; it never gets a pace */
};

struct rprof_cpu __percpu *rprof_cpus_alloc(void);
int rprof_cpus_add_machines(struct rprof_cpu __percpu *cpus);
void rprof_cpus_free(struct rprof_cpu __percpu *cpus);
void rprof_cpus_count(struct rprof_cpu __percpu *cpus, struct rprof_counters *counters);

#endif
