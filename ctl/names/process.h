/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Defines a process in a capture, by its command line and its container. */
#ifndef RPROF_NAMES_PROCESS_H
#define RPROF_NAMES_PROCESS_H

#include <sys/types.h>

#include "capture/writer.h"

void process_define(struct capture_writer *writer, pid_t pid, const char *ruby_version);

#endif
