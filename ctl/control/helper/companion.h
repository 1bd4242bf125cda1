/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Starts the two programs that lie beside rprofctl. */
#ifndef RPROF_CONTROL_HELPER_COMPANION_H
#define RPROF_CONTROL_HELPER_COMPANION_H

#include <sys/resource.h>
#include <sys/types.h>

#include "lib/log.h"

/* Opened first: the caller may not be able to reach the directory that root ran us from. */
int companion_open(const char *name, struct error *err);

/* One that works for rprofctl alone, and has nothing but a socket to it. A zeroed one is stopped. */
struct companion {
	pid_t pid;
	int socket;
};

/* With a limit on its @memory, it is rprof-inspect, which sheds its privilege itself. */
int companion_start(struct companion *companion, char *const *argv, rlim_t memory,
		    struct error *err);

/* Hangs up, and kills it if it is @stuck. Returns how it ended, in words that last until the next. */
const char *companion_stop(struct companion *companion, bool stuck);

#endif
