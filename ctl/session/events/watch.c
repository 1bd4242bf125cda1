// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms a hardware watchpoint in a process. */
#include <errno.h>
#include <string.h>

#include "session/events/watch.h"

int watch_arm(const struct recorder *recorder, const struct member *member, struct source source,
	      struct error *err)
{
	int ret;

	source.pid = member->ruby.pid;
	ret = recorder_arm(recorder, &source);
	if (ret == -ENOSPC)
		return fail(
			err,
			"not seen in pid %d, whose %d debug registers are all in use; each method: and gc takes one, so stop another session or a debugger",
			source.pid, RPROF_MAX_WATCHES);
	if (ret && ret != -ESRCH)
		return fail(err, "not seen in pid %d, where a watchpoint fails: %s; see dmesg",
			    source.pid, strerror(-ret));
	return 0;
}
