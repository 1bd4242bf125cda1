/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the events share that can time the calls of a C function. */
#ifndef RPROF_CONTROL_EVENT_CALLS_H
#define RPROF_CONTROL_EVENT_CALLS_H

#include "control/target/recorder.h"

static inline void calls_settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	if (last && recorder->tally->unfinished)
		recorder_notice(
			recorder,
			"%llu calls could not be timed: they raised, were still running, or left by a jump that has no probe",
			recorder->tally->unfinished);
}

#endif
