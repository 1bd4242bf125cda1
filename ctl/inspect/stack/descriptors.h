/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names the descriptors that a blocking system call waits for. */
#ifndef RPROF_INSPECT_STACK_DESCRIPTORS_H
#define RPROF_INSPECT_STACK_DESCRIPTORS_H

#include "lib/proc.h"
#include "ruby/reader.h"

/* For a call that waits for something else, says what. @r reads the memory of @pid. */
void descriptors_put(FILE *out, struct rprof_reader *r, pid_t pid, const struct proc_call *call);

#endif
