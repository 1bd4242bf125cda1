/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#ifndef RPROF_INSPECT_RUBY_MEMORY_H
#define RPROF_INSPECT_RUBY_MEMORY_H

#include <sys/types.h>

#include "ruby/reader.h"

/* Returns NULL and sets errno on failure. */
struct rprof_memory *memory_open(pid_t pid);
void memory_close(struct rprof_memory *memory);

/* Starts afresh: pages read so far are forgotten. */
struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm);

#endif
