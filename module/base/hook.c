// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hooks the scheduler's tracepoints. They are not exported, so they are found by name. */
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "base/hook.h"

static const char *const names[RPROF_NR_TRACEPOINTS] __initconst = {
	[RPROF_TP_sched_process_fork] = "sched_process_fork",
	[RPROF_TP_sched_process_exec] = "sched_process_exec",
	[RPROF_TP_sched_process_exit] = "sched_process_exit",
	[RPROF_TP_sched_switch] = "sched_switch",
};

static struct tracepoint *tracepoints[RPROF_NR_TRACEPOINTS] __ro_after_init;

static void __init match(struct tracepoint *tracepoint, void *unused)
{
	int i = match_string(names, ARRAY_SIZE(names), tracepoint->name);

	if (i >= 0)
		tracepoints[i] = tracepoint;
}

int __init rprof_hooks_init(void)
{
	size_t i;

	for_each_kernel_tracepoint(match, NULL);
	for (i = 0; i < ARRAY_SIZE(names); i++) {
		if (!tracepoints[i]) {
			pr_err("rprof: this kernel lacks the tracepoint %s\n", names[i]);
			return -ENODEV;
		}
	}
	return 0;
}

int rprof_hooks_add(const struct rprof_hook *hooks, size_t count, void *data)
{
	size_t i;

	for (i = 0; i < count; i++) {
		int err = tracepoint_probe_register_prio(tracepoints[hooks[i].tracepoint],
							 hooks[i].probe, data,
							 TRACEPOINT_DEFAULT_PRIO + hooks[i].early);

		if (err) {
			rprof_hooks_remove(hooks, i, data);
			return err;
		}
	}
	return 0;
}

void rprof_hooks_remove(const struct rprof_hook *hooks, size_t count, void *data)
{
	while (count--)
		tracepoint_probe_unregister(tracepoints[hooks[count].tracepoint],
					    hooks[count].probe, data);
	tracepoint_synchronize_unregister();
}
