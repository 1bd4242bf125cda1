// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "session/report.h"
#include "util/array.h"
#include "util/user.h"

#define MAX_ARGS 16

#define STREAM_BYTES (1 << 20)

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

/* Returns -1 after printing why. */
static pid_t start_report(const char *const *args, int in, int out)
{
	pid_t child;

	fflush(stdout);
	child = fork();
	if (child < 0)
		say("cannot run rprof-report: %m; raise the limit on processes");
	if (child)
		return child;

	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	_exit(exec_companion(args));
}

/* It says why it fails, unless a signal kills it. */
static int await_report(pid_t child)
{
	const int status = wait_for(child), signal = status - 128;

	if (signal > 0 && signal != SIGINT && signal != SIGPIPE)
		return complain(
			EXIT_FAILED,
			"rprof-report ended early (%s); if memory ran out, select less of the capture",
			strsignal(signal));
	return status;
}

int report_spawn(const char *const *args, int in, int out)
{
	const pid_t child = start_report(args, in, out);

	return child < 0 ? EXIT_FAILED : await_report(child);
}

int report_stream_open(struct report_stream *stream, const char *const *args)
{
	const char **all = NULL;
	size_t count = 0;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return complain(EXIT_FAILED,
				"cannot make a pipe: %m; raise the limit on open files");
	/* A reader that pauses for a moment should not hold up collection. */
	fcntl(ends[1], F_SETPIPE_SZ, STREAM_BYTES);

	array_append(all, count, "rprof-report");
	do
		array_append(all, count, *args);
	while (*args++);
	*stream = (struct report_stream){ start_report(all, ends[0], STDOUT_FILENO), ends[1] };
	free(all);
	close(ends[0]);
	if (stream->pid < 0)
		close(ends[1]);
	return stream->pid < 0 ? EXIT_FAILED : EXIT_DONE;
}

int report_stream_close(struct report_stream *stream)
{
	close(stream->fd);
	return await_report(stream->pid);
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
	return report_spawn(args, fd, report->summary ? STDERR_FILENO : STDOUT_FILENO);
}

int report_is_export(const char *path)
{
	return report_spawn((const char *const[]){ "rprof-report", "--is-export", path, NULL },
			    STDIN_FILENO, STDOUT_FILENO);
}
