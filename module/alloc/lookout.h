/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Write watchpoints that move often, and follow a process into whichever thread runs next.
 *
 * A thread's own watchpoint can be moved only by sleeping, and with an IPI for each thread. These
 * belong to the CPUs, as kgdb's do, and each context switch aims them for the incoming task.
 */
#ifndef RPROF_ALLOC_LOOKOUT_H
#define RPROF_ALLOC_LOOKOUT_H

#include <linux/sched.h>
#include <rprof/alloc.h>

/* One more than those for objects can watch a thread go from one Ractor to another. */
#define RPROF_MAX_SIGHTS (RPROF_MAX_AIMS + 1)

/* What one CPU watches. */
struct rprof_view {
	u64 words[RPROF_MAX_SIGHTS]; /* or 0 */
	u64 group; /* threads of a process that share their words; 0 if all of them do */
};

/* One debug register on every CPU. */
struct rprof_sight {
	struct rprof_lookout *lookout;
	struct hlist_node hotplug;
	int error;
};

struct rprof_lookout {
	/* These run with interrupts off. The first gives RPROF_MAX_AIMS words, or NULL. */
	const u64 *(*aims_of)(struct rprof_lookout *lookout, const struct task_struct *task,
			      bool *must_ask);
	/* Where it takes the task's own memory to tell. It is current by now. */
	void (*ask)(struct rprof_lookout *lookout);
	/* Returns whether it has aimed this CPU anew. */
	bool (*written)(struct rprof_lookout *lookout, u64 address, struct pt_regs *regs);

	unsigned int count; /* of sights; it may grow at any time */
	struct rprof_sight sights[RPROF_MAX_SIGHTS];
	struct rprof_lookout_cpu __percpu *cpus;
};

int rprof_lookouts_init(void);
void rprof_lookouts_exit(void);

/* Takes up to @count debug registers on every CPU. -ENOSPC if there is not even one. */
int rprof_lookout_open(struct rprof_lookout *lookout, unsigned int count);
/* Takes one more, if one is free. It may sleep, and must not run beside any of these three. */
int rprof_lookout_widen(struct rprof_lookout *lookout);
void rprof_lookout_close(struct rprof_lookout *lookout);

/* These need interrupts off. The first aims this CPU for the current task. */
void rprof_lookout_aim(struct rprof_lookout *lookout, const struct rprof_view *view);
/* Has the other CPUs that run a thread of the current task's group aim anew. */
void rprof_lookout_alert(struct rprof_lookout *lookout);

/* The current task's group, as this CPU was last told. */
u64 rprof_lookout_group(struct rprof_lookout *lookout);

#endif
