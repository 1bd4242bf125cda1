/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Defines a process in a capture, by its command line and its container. */
#ifndef RPROF_NAMES_PROCESS_H
#define RPROF_NAMES_PROCESS_H

#include <rprof/record.h>
#include <sys/types.h>

#include "capture/writer.h"

void process_define(struct capture_writer *writer, pid_t pid, const char *ruby_version);

/* The same from the module's @record, whose size has been checked. /proc is read only for new cgroups. */
void process_define_from(struct capture_writer *writer, pid_t pid, const char *ruby_version,
			 const struct rprof_process *record);

#endif
