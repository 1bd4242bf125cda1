/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hooks the scheduler's tracepoints. They are not exported, so they are found by name. */
#ifndef RPROF_BASE_HOOK_H
#define RPROF_BASE_HOOK_H

#include <linux/types.h>

enum rprof_tracepoint {
	RPROF_TP_FORK,
	RPROF_TP_EXEC,
	RPROF_TP_EXIT,
	RPROF_TP_SWITCH,
	RPROF_NR_TRACEPOINTS
};

struct rprof_hook {
	enum rprof_tracepoint tracepoint;
	void *probe;
	bool early; /* runs before those that are not */
};

int rprof_hooks_init(void);

/* Adds all of @hooks, in order, or none. Each gets @data as its first argument. */
int rprof_hooks_add(const struct rprof_hook *hooks, size_t count, void *data);

/* Afterwards, none of them runs. */
void rprof_hooks_remove(const struct rprof_hook *hooks, size_t count, void *data);

#endif
