/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which container a process is in. */
#ifndef RPROF_CONTROL_COLLECT_CONTAINER_H
#define RPROF_CONTROL_COLLECT_CONTAINER_H

#include <sys/types.h>

/* NULL if it is in none, or is gone. The caller frees the id. */
char *container_of_process(pid_t pid);

#endif
