// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs rprof-report, as the caller: no format's code ever runs in the root process. */
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/helper/companion.h"
#include "control/session/report.h"
#include "lib/array.h"
#include "lib/options.h"
#include "lib/user.h"

#define STREAM_BYTES (1 << 20)

void report_arg(struct report_args *args, const char *format, ...)
{
	struct text_stream text;
	va_list values;

	text_stream_open(&text);
	va_start(values, format);
	vfprintf(text.out, format, values);
	va_end(values);
	array_append(args->list, args->count, text_stream_close(&text));
}

void report_option(struct report_args *args, const char *name, const char *value)
{
	if (value)
		report_arg(args, "--%s=%s", name, value);
}

void report_pass(struct report_args *args, const struct option *options, int option,
		 const char *value)
{
	report_arg(args, "--%s%s%s", option_row(options, option)->name, value ? "=" : "",
		   value ?: "");
}

void report_args_free(struct report_args *args)
{
	while (args->count)
		free(args->list[--args->count]);
	free(args->list);
	args->list = NULL;
}

static int exec_companion(const struct report_args *args)
{
	struct error err;
	const int program = companion_open("rprof-report", &err);
	sigset_t none;
	char **argv;

	if (program < 0)
		return complain(EXIT_FAILED, "%s", err.text);

	argv = xzalloc((args->count + 2) * sizeof(*argv));
	argv[0] = "rprof-report";
	for (size_t i = 0; i < args->count; i++)
		argv[i + 1] = args->list[i];
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (!become_caller())
		fexecve(program, argv, environ);
	say("cannot run rprof-report: %m; install it again");
	free(argv);
	return EXIT_FAILED;
}

/* Returns -1 after printing why. */
static pid_t start_report(const struct report_args *args, int in, int out)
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

int report_spawn(struct report_args *args, int in, int out)
{
	const pid_t child = start_report(args, in, out);

	report_args_free(args);
	return child < 0 ? EXIT_FAILED : await_report(child);
}

int report_stream_open(struct report_stream *stream, const struct report_args *args)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return complain(EXIT_FAILED,
				"cannot make a pipe: %m; raise the limit on open files");
	/* A reader that pauses for a moment should not hold up collection. */
	fcntl(ends[1], F_SETPIPE_SZ, STREAM_BYTES);

	*stream = (struct report_stream){ start_report(args, ends[0], STDOUT_FILENO), ends[1] };
	close(ends[0]);
	if (stream->pid < 0)
		close(ends[1]);
	return stream->pid < 0 ? EXIT_FAILED : EXIT_DONE;
}

int report_stream_close(const struct report_stream *stream)
{
	close(stream->fd);
	return await_report(stream->pid);
}

int report_run(const struct report *report, int fd)
{
	struct report_args args = {};

	report_option(&args, "name", report->name);
	report_option(&args, "format", report->format);
	report_option(&args, "output", report->output);
	if (report->summary)
		report_arg(&args, "--summary");

	lseek(fd, 0, SEEK_SET);
	return report_spawn(&args, fd, report->summary ? STDERR_FILENO : STDOUT_FILENO);
}
