// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms a hardware watchpoint in a process. */
#include <errno.h>

#include "base/arch.h"
#include "control/event/watch.h"
#include "control/link/trial.h"
#include "lib/obstacles.h"

int watch_try(struct recorder *recorder, struct error *err)
{
	if (!RPROF_HAS_WATCHPOINTS)
		return fail(
			err,
			"it is written in Ruby, so it needs a watchpoint, and " NO_WATCHPOINTS
			"; name a method in C that it calls, or use -e wall --if 'within(\"%s\")'",
			recorder->event->argument);
	if (!trial_watchpoints_are_dead())
		return 0;
	return fail(
		err,
		"%s: it needs a watchpoint, and on this machine those never fire, as in some confidential VMs; profile on another, or use -e cpu, which shows methods and the GC too",
		recorder->event->spec);
}

int watch_arm(const struct recorder *recorder, const struct member *member, struct source source,
	      struct error *err)
{
	int ret;

	source.pid = member->ruby.pid;
	ret = recorder_arm(recorder, &source);
	if (ret == -ENOSPC)
		return fail(
			err,
			"not seen in pid %d, whose %d debug registers are all in use; each method: and gc takes one, so name fewer, or stop another session or a debugger",
			source.pid, RPROF_MAX_WATCHES);
	if (ret && ret != -ESRCH)
		return fail(err, "not seen in pid %d, where a watchpoint fails: %s", source.pid,
			    recorder_why(recorder, ret));
	return 0;
}
