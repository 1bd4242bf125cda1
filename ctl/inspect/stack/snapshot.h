/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes every thread's stack with the module's walker, but from here, and without the module. */
#ifndef RPROF_CONTROL_SESSION_SNAPSHOT_H
#define RPROF_CONTROL_SESSION_SNAPSHOT_H

#include "lib/log.h"
#include "lib/proc.h"

/* Writes a whole capture to @fd, with one sample for each thread of @pids and their descendants. */
int snapshot_write(const struct pid_list *pids, int fd, struct error *err);

#endif
