/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shows on stderr how far long work has come. Short work shows nothing. */
#ifndef RPROF_LIB_PROGRESS_H
#define RPROF_LIB_PROGRESS_H

#include "lib/base.h"

struct progress {
	const char *what; /* as in "reading the heap" */
	uint64_t next_ns;
	bool in_place; /* on a terminal, one line is rewritten */
	bool shown;
};

struct progress progress_start(const char *what);

/* Cheap enough for each few thousand instructions of work. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total);
void progress_end(struct progress *progress);

#endif
