/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Every way in which the tools reach the files of a process.
 *
 * Only rprofctl has the rights for that. The programs that it starts replace process_access() with a
 * function that asks it.
 */
#ifndef RPROF_LIB_ACCESS_H
#define RPROF_LIB_ACCESS_H

#include <sys/types.h>

#include "lib/base.h"

enum access {
	/* These return a descriptor. */
	ACCESS_OPEN, /* the name is in /proc/PID */
	ACCESS_MAPPING, /* the name is "START-END PATH" */
	ACCESS_FILE, /* a regular one, within the process's root and as its user */
	ACCESS_KALLSYMS,

	/* These fill the data, and return its length. */
	ACCESS_READ, /* the start of a file in /proc/PID */
	ACCESS_LINK,
	ACCESS_VIEW,
	ACCESS_CACHED, /* the layout of the build id that is the name */

	ACCESS_CACHE, /* stores that */
	NR_ACCESSES
};

/* Returns -1 and sets errno on failure. */
typedef int access_fn(enum access kind, pid_t pid, const char *name, void *data, size_t size);

extern access_fn *process_access;
access_fn access_directly;

#endif
