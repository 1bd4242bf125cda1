/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Refuses a second value for an option that holds one. */
#ifndef RPROF_LIB_ONCE_H
#define RPROF_LIB_ONCE_H

#include <getopt.h>

#include "lib/log.h"

/* More than any command has. */
#define MAX_OPTIONS 48

/* The options that have been given. A zeroed one has none. */
struct once {
	const char *values[MAX_OPTIONS]; /* by the option's first row in the table */
};

/*
 * Notes what getopt_long() has found in @options, and returns an exit status. An option may be
 * repeated without a value, or with the same one.
 */
int once_take(struct once *once, const struct option *options, int option, const char *value);

#endif
