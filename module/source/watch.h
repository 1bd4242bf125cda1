/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A hardware watchpoint on one user address, in every thread of some processes.
 *
 * The kernel hands it on to the threads and children that they make, before those run. It ends
 * at an exec. Arming the same event and address again covers any thread that lacks it.
 *
 * All sources that watch one address share its register, across sessions too. Of two registers with
 * the same address, QEMU reports only one. A thread keeps the register while one of those sessions
 * has it as a target.
 */
#ifndef RPROF_SOURCE_WATCH_H
#define RPROF_SOURCE_WATCH_H

#include <linux/hw_breakpoint.h>

#include "source/source.h"

struct rprof_watch {
	struct rprof_source source;
	struct watchpoint *point;
	struct list_head node;
	/* Optional, and runs under RCU. Without it, every target wants the watchpoint. */
	bool (*is_for)(const struct rprof_watch *watch, const struct rprof_target *target);
};

int rprof_watches_init(void);
void rprof_watches_exit(void);

/*
 * Watches one byte for @access, which is HW_BREAKPOINT_W, _RW or _X. -ENOSPC if a thread has no
 * debug register left, and then no thread gets a new watchpoint.
 */
int rprof_watch_arm(struct rprof_source *source, struct rprof_request *request, u32 access);
void rprof_watch_disarm(struct rprof_source *source);
bool rprof_watch_prune(struct rprof_source *source);

/* Takes the watchpoint from @process if no source is for that any more. */
void rprof_watch_review(struct rprof_source *source, struct task_struct *process);

/* For watchpoints of the CPUs' own: keeps @count registers from every thread, or gives -ENOSPC. */
int rprof_watch_reserve(unsigned int count);
void rprof_watch_unreserve(unsigned int count);

#define RPROF_WATCH_OPS                                                                    \
	.disarm = rprof_watch_disarm, .sync = synchronize_rcu, .prune = rprof_watch_prune, \
	.price = RPROF_TRAP_WATCHPOINT

#endif
