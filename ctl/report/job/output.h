/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a report goes. A regular file is replaced whole or not at all, and a capture never. */
#ifndef RPROF_REPORT_JOB_OUTPUT_H
#define RPROF_REPORT_JOB_OUTPUT_H

#include <stdio.h>

#include "lib/log.h"

struct output {
	FILE *stream;
	int fd;
	int error; /* the errno of the first write that failed */
	const char *name;
};

/* Refuses an output that is the file being read. */
int output_check(const char *path, int input_fd, struct error *err);

/*
 * A NULL @path or "-" is stdout. @input_fd is checked as above, unless it is -1. One output may
 * be open at a time, and must not move.
 */
int output_open(struct output *output, const char *path, int input_fd, struct error *err);

/* Gives the file its name now, and not at the end. A failure shows in output_commit(). */
void output_publish(struct output *output);

/* One of these two ends it. A pipe whose reader has had enough is no failure. */
int output_commit(struct output *output, struct error *err);
void output_discard(struct output *output);

#endif
