/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Starts a Ruby under ptrace, and lets it run until it stops itself. */
#ifndef RPROF_TESTS_TRACEE_H
#define RPROF_TESTS_TRACEE_H

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/log.h"

static inline bool stopped(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);
}

/* Returns its status, which is that of a SIGSTOP or of its end. */
static inline int resume(pid_t pid)
{
	long pending = 0;
	int status = -1;

	while (!ptrace(PTRACE_CONT, pid, NULL, pending) && waitpid(pid, &status, 0) == pid &&
	       WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
		pending = WSTOPSIG(status);
	return status;
}

static inline pid_t start(char **command)
{
	const pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(command[0], command);
		_exit(EXIT_FAILED);
	}
	if (!stopped(pid) || ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL) ||
	    !WIFSTOPPED(resume(pid)))
		exit(complain(EXIT_FAILED, "cannot trace %s: %m", command[0]));
	return pid;
}

#endif
