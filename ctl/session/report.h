/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#ifndef RPROF_SESSION_REPORT_H
#define RPROF_SESSION_REPORT_H

#include <sys/types.h>

#include "util/log.h"

/* NULL or false leaves the choice to rprof-report. */
struct report {
	const char *name; /* of the capture, for messages */
	const char *format;
	const char *output;
	const char *event;
	bool live;
	bool summary; /* the hottest methods, on stderr */
};

/* Reads the capture in @fd from its start. Returns the exit status; errors have been printed. */
int report_run(const struct report *report, int fd);

/* The same with any @args, which begin with its name and end in NULL. */
int report_spawn(const char *const *args, int in, int out);

/* An rprof-report that reads captures from a pipe while they are written. */
struct report_stream {
	pid_t pid;
	int fd;
};

/* @args follow the program's name, and end in NULL. Returns an exit status, and prints why. */
int report_stream_open(struct report_stream *stream, const char *const *args);

/* Waits until the reader has dealt with all that was written, and returns its exit status. */
int report_stream_close(struct report_stream *stream);

/* EXIT_DONE if @path's extension names a format, EXIT_NO if not, or a printed error's status. */
int report_is_export(const char *path);

#endif
