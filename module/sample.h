/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The one sampling function, and the per-CPU state that it works in. */
#ifndef RPROF_SAMPLE_H
#define RPROF_SAMPLE_H

#include <linux/sizes.h>
#include <rprof/netlink.h>

#include "core/walk.h"

/* A second of samples at 1000 Hz under 100 frames, or seven of the deepest. */
#define RPROF_RING_SIZE SZ_1M

struct pt_regs;
struct rprof_source;

struct rprof_buffers {
	struct rprof_seen seen;
	u64 sample[RPROF_MAX_SAMPLE / 8];
	u64 code[RPROF_MAX_CODE / 8];
	u8 ring[RPROF_RING_SIZE];
};

struct rprof_cpu {
	struct rprof_buffers *buffers;
	bool busy;
	struct rprof_ring ring;
	struct rprof_losses losses[RPROF_MAX_EVENTS];
};

struct rprof_cpu __percpu *rprof_cpus_alloc(void);
void rprof_cpus_free(struct rprof_cpu __percpu *cpus);
void rprof_cpus_count(struct rprof_cpu __percpu *cpus, struct rprof_counters *counters);

enum rprof_outcome {
	RPROF_NO_TARGET,
	RPROF_TAKEN, /* recorded, or counted as lost */
	RPROF_POSTPONED,
};

/*
 * Records the current task's stack for @source, if the task is a target. Never sleeps, allocates
 * or takes a lock. @regs are those of the interrupted code. With @may_postpone, a stack that met a
 * missing page is not recorded, and the caller tries again.
 */
enum rprof_outcome rprof_sample(const struct rprof_source *source, struct pt_regs *regs,
				bool may_postpone);

#endif
