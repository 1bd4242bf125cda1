// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event cpu. */
#include "control/target/recorder.h"

static int arm(struct recorder *recorder, struct error *err)
{
	const struct source tick = { RPROF_SOURCE_CPU, .rate = recorder->event->rate };
	const int ret = recorder_arm(recorder, &tick);

	return ret ? fail(err, "cannot start the tick: %s", recorder_why(recorder, ret)) : 0;
}

const struct event_type cpu_event = {
	.name = "cpu",
	.ticks = true,
	.lasts = true,
	.untimed = "a tick has no length; for long waits, use -e wall",
	.arm = arm,
};
