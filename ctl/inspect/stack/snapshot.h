/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes every thread's stack with the module's walker, but from here, and without the module. */
#ifndef RPROF_INSPECT_STACK_SNAPSHOT_H
#define RPROF_INSPECT_STACK_SNAPSHOT_H

#include "lib/proc.h"

/* Writes a capture to @fd, with one sample for each thread. It lasts as long as the program. */
struct snapshot *snapshot_begin(int fd);
int snapshot_process(struct snapshot *s, pid_t pid, struct error *err);
void snapshot_descendant(struct snapshot *s, pid_t pid);
int snapshot_end(struct snapshot *s, struct error *err);

#endif
