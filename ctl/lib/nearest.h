/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Picks the names that are most like a misspelt one. */
#ifndef RPROF_LIB_NEAREST_H
#define RPROF_LIB_NEAREST_H

#include "lib/base.h"

#define MAX_NEAREST 3

/* The caller sets the first two members, and zeroes the rest. */
struct nearest {
	const char *wanted;
	size_t len;
	struct {
		char *name;
		size_t distance;
	} best[MAX_NEAREST];
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Ends the search. Returns "a, b, c", which the caller frees, or NULL if no name came close. */
char *nearest_list(struct nearest *nearest);

#endif
