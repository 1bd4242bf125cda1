/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Cuts a heap dump into its entries. Each is one line, unless Ruby wrote a name with a newline. */
#ifndef RPROF_REPORT_HEAP_ENTRIES_H
#define RPROF_REPORT_HEAP_ENTRIES_H

#include <stdio.h>

#include "lib/base.h"

/* As getline() leaves it. */
struct entry {
	char *text;
	size_t room;
	ssize_t len;
	bool joined; /* it has several lines */
};

/* Zero all but @in. */
struct entries {
	FILE *in;
	int error; /* an errno */
	struct entry current, ahead;
};

/* NULL at the end, or after an error. With @join, lines that start no entry go on the last one. */
const struct entry *entries_next(struct entries *entries, bool join);
void entries_free(struct entries *entries);

#endif
