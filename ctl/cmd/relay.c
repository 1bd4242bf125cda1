// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands a command's options and its open captures to rprof-report. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/writer.h"
#include "cmd/options.h"
#include "cmd/relay.h"
#include "session/control.h"
#include "session/output.h"
#include "session/report.h"
#include "util/array.h"

struct arguments {
	char **list;
	size_t count;
};

/* Frees @argument in the end. */
static void add(struct arguments *arguments, char *argument)
{
	array_append(arguments->list, arguments->count, argument);
}

static int add_options(struct arguments *arguments, int argc, char **argv)
{
	int letter;

	while ((letter = getopt_long(argc, argv, REPORT_LETTERS, report_options, NULL)) != -1) {
		const struct option *option = report_options;

		while (option->name && option->val != letter)
			option++;
		if (!option->name)
			return refuse_option(letter, argv);
		add(arguments, option->has_arg ? xasprintf("--%s=%s", option->name, optarg) :
						 xasprintf("--%s", option->name));
	}
	return EXIT_DONE;
}

bool catch_up(int fd)
{
	struct error err;
	char *text;

	if (!capture_session(fd) || !capture_file_is_live(fd))
		return false;
	if (control_ask(capture_session(fd), CONTROL_SYNC, &text, &err) < 0 && errno != ENOENT)
		say("the last moments may be missing: %s", err.text);
	free(text);
	return true;
}

/* rprof-report inherits the descriptor: under sudo, the caller may not be able to open the file. */
static int add_capture(struct arguments *arguments, const char *path)
{
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY) : STDIN_FILENO;

	if (fd < 0)
		return complain(EXIT_FAILED, "cannot open %s: %m; %s", path,
				errno == EACCES ?
					"run rprofctl as its owner, or with sudo" :
					"name a capture, or make one with: rprofctl record -p PID");
	add(arguments, xasprintf("--%s=%d:%s", catch_up(fd) ? "growing-fd" : "fd", fd,
				 fd == STDIN_FILENO ? "the standard input" : path));
	return EXIT_DONE;
}

int relay(int argc, char **argv, const char *mode)
{
	struct arguments arguments = {};
	int status;

	add(&arguments, xstrdup("rprof-report"));
	if (mode)
		add(&arguments, xstrdup(mode));
	status = add_options(&arguments, argc, argv);
	if (!status && !mode && optind == argc)
		status = add_capture(&arguments, DEFAULT_CAPTURE);
	for (int i = optind; i < argc && !status; i++)
		status = add_capture(&arguments, argv[i]);
	add(&arguments, NULL);
	if (!status)
		status = report_spawn((const char *const *)arguments.list, STDIN_FILENO,
				      STDOUT_FILENO);

	while (arguments.count)
		free(arguments.list[--arguments.count]);
	free(arguments.list);
	return status;
}
