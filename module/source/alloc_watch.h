/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Write watchpoints that move often, and follow a process into whichever thread runs next.
 *
 * A thread's own watchpoint can be moved only by sleeping, and with an IPI for each thread. These
 * belong to the CPUs, as kgdb's do, and each context switch aims them for the incoming process.
 */
#ifndef RPROF_SOURCE_ALLOC_WATCH_H
#define RPROF_SOURCE_ALLOC_WATCH_H

#include <linux/sched.h>
#include <rprof/alloc.h>

struct rprof_lookout_cpu;

struct rprof_lookout {
	/* Both run with interrupts off. The first gives RPROF_MAX_AIMS addresses, or NULL. */
	const u64 *(*aims_of)(struct rprof_lookout *lookout, const struct task_struct *task);
	void (*written)(struct rprof_lookout *lookout, u64 address, struct pt_regs *regs);

	unsigned int count; /* of watchpoints on each CPU */
	struct rprof_lookout_cpu __percpu *cpus;
	struct hlist_node hotplug;
	int hotplug_state;
	int error;
};

/* Takes up to @count debug registers on every CPU. -ENOSPC if there is not even one. */
int rprof_lookout_open(struct rprof_lookout *lookout, unsigned int count);
void rprof_lookout_close(struct rprof_lookout *lookout);

/* Follows a change in the current process's aims, on every CPU that runs it. Interrupts are off. */
void rprof_lookout_update(struct rprof_lookout *lookout);

#endif
