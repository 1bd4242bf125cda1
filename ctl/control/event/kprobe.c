// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event kprobe:SYMBOL. */
#include <errno.h>

#include "control/event/calls.h"

static int arm(struct recorder *recorder, struct error *err)
{
	const struct event *event = recorder->event;
	const struct source probe = {
		.type = event->slower_than_ns ? RPROF_SOURCE_KRETPROBE : RPROF_SOURCE_KPROBE,
		.symbol = event->argument,
	};
	const int ret = recorder_arm(recorder, &probe);

	if (ret == -ENOENT)
		return fail(
			err,
			"%s: the kernel has no such symbol; pick a function from /proc/kallsyms",
			event->spec);
	if (ret == -EDEADLK)
		return fail(err, "%s: rprof cannot probe its own code; pick another function",
			    event->spec);
	if (ret)
		return fail(
			err,
			"%s: the kernel allows no probe there (%s); pick a function from /sys/kernel/tracing/available_filter_functions",
			event->spec, recorder_why(recorder, ret));
	return 0;
}

const struct event_type kprobe_event = {
	.name = "kprobe",
	.argument = "SYMBOL",
	.treatment = RPROF_TREAT_CALLS,
	.has_args = true,
	.arm = arm,
	.settle = calls_settle,
};
