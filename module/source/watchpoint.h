/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts the breakpoints for one address into threads, and takes them out. The caller has a lock. */
#ifndef RPROF_SOURCE_WATCHPOINT_H
#define RPROF_SOURCE_WATCHPOINT_H

#include <linux/hw_breakpoint.h>

#include "base/compat.h"

struct watchpoint {
	u64 address;
	u32 access;
	bool outlived; /* a thread still has it after an exec */
	bool doubled; /* a thread may have two of its breakpoints */
	perf_overflow_handler_t handler;
	struct list_head watches; /* handlers read this under RCU */
	struct list_head roots;
	struct list_head node;
};

/* A breakpoint that was not inherited. It is the handler's context, for its heirs too. */
struct watchpoint_root {
	struct watchpoint *point;
	struct perf_event *breakpoint;
	struct list_head node;
	u64 exec_id; /* of the program that it was set for */
	bool unwanted; /* by some thread that has it */
	bool retiring;
};

/* Whether @task, which has a breakpoint of @root, has exec'd since. */
static inline bool rprof_has_outlived(const struct task_struct *task,
				      const struct watchpoint_root *root)
{
	return COMPAT_BREAKPOINTS_SURVIVE_EXEC && READ_ONCE(task->self_exec_id) != root->exec_id;
}

/* Marks the watchpoints with @handler that threads with fewer than @limit registers have outlived. */
void rprof_watchpoints_find_outlived(perf_overflow_handler_t handler, unsigned int limit);

/* How many debug registers @task uses. */
unsigned int rprof_registers_of(struct task_struct *task);

bool rprof_watchpoint_is_in(const struct watchpoint *point, struct task_struct *task);

/*
 * Gives each thread a breakpoint if it has none, and uses fewer than @limit registers; or none.
 * -ESRCH if the process has left @mm, which is only compared.
 */
int rprof_watchpoint_cover(struct watchpoint *point, struct task_struct *process,
			   const struct mm_struct *mm, unsigned int limit);

/*
 * Takes the breakpoint from every thread that has outlived it or that @wants, under RCU, refuses.
 * False if another thread had to do without it meanwhile.
 */
bool rprof_watchpoint_trim(struct watchpoint *point, unsigned int limit,
			   bool (*wants)(const struct watchpoint *point, struct task_struct *task));

/* For a handler, while its watchpoint is doubled: whether another breakpoint reports this hit. */
bool rprof_watchpoint_is_echo(const struct perf_event *breakpoint);

/* Removes the breakpoints that no thread has any more. */
void rprof_watchpoint_prune(struct watchpoint *point);

/* Removes them all. A handler has interrupts off, so this waits for it. */
void rprof_watchpoint_clear(struct watchpoint *point);

#endif
