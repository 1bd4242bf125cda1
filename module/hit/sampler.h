/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The part of a session that its handlers work with, and what they know of their source. */
#ifndef RPROF_HIT_SAMPLER_H
#define RPROF_HIT_SAMPLER_H

#include <linux/irq_work.h>
#include <rprof/netlink.h>

#include "base/doorbell.h"
#include "hit/target.h"

struct rprof_sampler {
	/* Set before the first handler can run. */
	struct rprof_cpu __percpu *cpus;
	struct pid_namespace *pid_ns;
	u64 seed;
	bool all;
	bool native;
	const struct rprof_frameworks *frameworks; /* verified, or NULL */

	struct rprof_targets targets;
	unsigned long requests; /* how many the collector has made */

	/* How often a ring has had no room for a record of each event. */
	atomic_t gaps[RPROF_MAX_EVENTS];
	unsigned long lapsed, evicted; /* these and the next as in struct rprof_counters */
	atomic_t news;

	struct rprof_doorbell doorbell;
	struct irq_work doorbell_irq;
	struct irq_work reminder_irq; /* wakes the collector in a while */
};

/* The first member of each type of source's own structure. */
struct rprof_source {
	struct rprof_sampler *sampler;
	u32 event;
	u32 trap_ns; /* what a hit costs before and after its handler */
	struct rprof_meter __percpu *meter;
	const struct rprof_program *program; /* NULL if the event has none */
	const struct rprof_source_ops *ops;
	struct list_head node;
};

/* Wakes the collector, from any context: a kprobe may hold the locks that waking a worker takes. */
static inline void rprof_sampler_ring(struct rprof_sampler *sampler)
{
	if (rprof_doorbell_press(&sampler->doorbell))
		irq_work_queue(&sampler->doorbell_irq);
}

#endif
