/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes the stack of every thread and fiber with the module's walker, but without the module. */
#ifndef RPROF_INSPECT_STACK_SNAPSHOT_H
#define RPROF_INSPECT_STACK_SNAPSHOT_H

#include "lib/proc.h"

/* Writes a capture to @fd, with a sample for each of them. It lasts as long as the program. */
struct snapshot *snapshot_begin(int fd);
int snapshot_process(struct snapshot *s, pid_t pid, struct error *err);
void snapshot_descendant(struct snapshot *s, pid_t pid);
int snapshot_end(struct snapshot *s, struct error *err);

#endif
