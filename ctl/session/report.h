/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#ifndef RPROF_SESSION_REPORT_H
#define RPROF_SESSION_REPORT_H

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

/* EXIT_DONE if @path's extension names a format, EXIT_NO if not, or a printed error's status. */
int report_is_export(const char *path);

#endif
