/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Compiles the files of frameworks into what the handlers read. */
#ifndef RPROF_INSPECT_FRAMEWORK_COMPILE_H
#define RPROF_INSPECT_FRAMEWORK_COMPILE_H

#include "inspect/framework/file.h"

/* The result is verified, and the caller frees it. NULL with an error that names the line. */
struct rprof_frameworks *frameworks_compile(const struct framework_files *files, struct error *err);

static inline size_t frameworks_size(const struct rprof_frameworks *frameworks)
{
	return sizeof(*frameworks) + rprof_program_of(frameworks)->size;
}

#endif
