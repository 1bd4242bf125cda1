/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#ifndef RPROF_CONTROL_SESSION_REPORT_H
#define RPROF_CONTROL_SESSION_REPORT_H

#include <getopt.h>
#include <sys/types.h>

#include "lib/log.h"

/* NULL or false leaves the choice to rprof-report. */
struct report {
	const char *name; /* of the capture, for messages */
	const char *format;
	const char *output;
	bool summary; /* the hottest methods, on stderr */
};

/* Reads the capture in @fd from its start. Returns the exit status; errors have been printed. */
int report_run(const struct report *report, int fd);

/* What follows the program's name. A zeroed one is empty. */
struct report_args {
	char **list;
	size_t count;
};

__printf(2, 3) void report_arg(struct report_args *args, const char *format, ...);

/* Adds --NAME=VALUE, unless @value is NULL. */
void report_option(struct report_args *args, const char *name, const char *value);

/* Passes on an option that getopt_long() has found in @options, with its @value if it has one. */
void report_pass(struct report_args *args, const struct option *options, int option,
		 const char *value);

void report_args_free(struct report_args *args);

/* Like report_run(), with any @args, which it frees. */
int report_spawn(struct report_args *args, int in, int out);

/* An rprof-report that reads captures from a pipe while they are written. */
struct report_stream {
	pid_t pid;
	int fd;
};

/* Returns an exit status, and prints why. */
int report_stream_open(struct report_stream *stream, const struct report_args *args);

/* Waits until the reader has dealt with all that was written, and returns its exit status. */
int report_stream_close(const struct report_stream *stream);

#endif
