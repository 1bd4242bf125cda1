/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Hooks the scheduler's tracepoints. They are not exported, so they are found by name.
 *
 * A hook must not sleep. Yet that of a fork, an exec or an exit may be preempted, so it is no RCU
 * read-side section and may change CPUs.
 */
#ifndef RPROF_BASE_HOOK_H
#define RPROF_BASE_HOOK_H

#include <linux/build_bug.h>
#include <trace/events/sched.h>

#include "base/compat.h"

enum rprof_tracepoint {
	RPROF_TP_sched_process_fork,
	RPROF_TP_sched_process_exec,
	RPROF_TP_sched_process_exit,
	RPROF_TP_sched_switch,
	RPROF_NR_TRACEPOINTS
};

struct rprof_hook {
	enum rprof_tracepoint tracepoint;
	void *probe;
	bool early; /* runs before those that are not */
};

/* The first two members of a hook. It compiles only if @function takes what the kernel passes. */
#define RPROF_HOOK(name, function)                                                        \
	.probe = function,                                                                \
	.tracepoint = RPROF_TP_##name +                                                   \
		      0 * sizeof(struct {                                                 \
			      static_assert(__same_type(check_trace_callback_type_##name, \
							void(typeof(&function))),         \
					    "this kernel's tracepoint " #name             \
					    " has other arguments");                      \
		      })

int rprof_hooks_init(void);

/* Adds all of @hooks, in order, or none. Each gets @data as its first argument. */
int rprof_hooks_add(const struct rprof_hook *hooks, size_t count, void *data);

/* Afterwards, none of them runs. */
void rprof_hooks_remove(const struct rprof_hook *hooks, size_t count, void *data);

#endif
