// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "session/report.h"
#include "util/user.h"

#define MAX_ARGS 16

static int exec_companion(const char *const *args)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *path = xasprintf("%s/rprof-report", self ? dirname(self) : ".");
	/* Opened first: the caller may not be able to reach the directory that root ran us from. */
	const int program = open(path, O_PATH | O_CLOEXEC);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (program >= 0 && !become_caller())
		fexecve(program, (char *const *)args, environ);
	say("cannot run %s: %m; keep rprof-report beside rprofctl", path);
	free(path);
	free(self);
	return EXIT_FAILED;
}

static int spawn_report(const char *const *args, int in, int out)
{
	pid_t child;

	fflush(stdout);
	child = fork();
	if (child < 0)
		return complain(EXIT_FAILED,
				"cannot run rprof-report: %m; raise the limit on processes");
	if (child)
		return wait_for(child);

	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	_exit(exec_companion(args));
}

int report_run(const struct report *report, int fd)
{
	const char *const options[][2] = {
		{ "--name", report->name },
		{ "--format", report->format },
		{ "--output", report->output },
		{ "--event", report->event },
	};
	const char *args[MAX_ARGS] = { "rprof-report" };
	size_t count = 1;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i][1]) {
			args[count++] = options[i][0];
			args[count++] = options[i][1];
		}
	}
	if (report->live)
		args[count++] = "--live-session";
	if (report->summary)
		args[count] = "--summary";

	lseek(fd, 0, SEEK_SET);
	return spawn_report(args, fd, report->summary ? STDERR_FILENO : STDOUT_FILENO);
}

int report_is_export(const char *path)
{
	return spawn_report((const char *const[]){ "rprof-report", "--is-export", path, NULL },
			    STDIN_FILENO, STDOUT_FILENO);
}
