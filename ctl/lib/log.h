/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Messages to the user, and the exit statuses that go with them. */
#ifndef RPROF_LIB_LOG_H
#define RPROF_LIB_LOG_H

#include "lib/base.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_NO = 3,
};

/* Why something failed and what to do about it, for the caller to print or to keep. */
struct error {
	char text[1024];
};

/* Fills @err and returns -1. */
__printf(2, 3) int fail(struct error *err, const char *format, ...);

/* Prints "rprofctl: MESSAGE" as one line on stderr, with control characters made visible. */
__printf(1, 2) void say(const char *format, ...);

/* The same for each line of @text. */
void say_lines(const char *text);
/* The same on stdout, and without the name. */
void print_lines(const char *text);

/* Like say(), and returns @status. */
__printf(2, 3) int complain(enum exit_status status, const char *format, ...);

#endif
