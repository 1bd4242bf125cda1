/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Starts the user's command in two steps, so that it is followed from its exec on. */
#ifndef RPROF_CONTROL_SESSION_LAUNCH_H
#define RPROF_CONTROL_SESSION_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

#include "lib/log.h"

struct launch {
	pid_t pid; /* 0 if there is no child, or no longer one */
	int socket; /* tells the child to go on, and brings back the errno of a failed exec */
	int status; /* once it has ended */
};

/* Forks a child that waits. The command will run as the caller, with @mask as its signal mask. */
int launch_prepare(struct launch *launch, char **command, const sigset_t *mask, struct error *err);

/* Returns once the child has exec'd, or has failed to. */
int launch_go(struct launch *launch, char **command, struct error *err);

/* Ends a child that is still waiting to go. */
void launch_cancel(struct launch *launch);

/* Collects the command's status if it has ended. Returns whether. */
bool launch_reap(struct launch *launch);

#endif
