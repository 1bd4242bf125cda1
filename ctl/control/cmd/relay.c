// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands a command's options and its open captures to rprof-report. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/writer.h"
#include "control/cmd/relay.h"
#include "control/session/control.h"
#include "control/session/output.h"
#include "control/session/report.h"
#include "control/target/config.h"
#include "lib/captures.h"
#include "lib/file.h"

/* -p $(pgrep puma) leaves all pids but the first as arguments. */
static void add_more_pids(struct report_args *args, int argc, char **argv)
{
	for (; optind < argc && is_pid_list(argv[optind]) && access(argv[optind], F_OK); optind++)
		report_option(args, "pid", argv[optind]);
}

static int add_options(struct report_args *args, int argc, char **argv)
{
	int option;

	while ((option = getopt_long(argc, argv, REPORT_LETTERS, report_options, NULL)) != -1) {
		if (option == '?' || option == ':')
			return refuse_option(option, argv);
		report_pass(args, report_options, option, optarg);
		if (option == 'p')
			add_more_pids(args, argc, argv);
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
static int add_capture(struct report_args *args, const char *path)
{
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY) : STDIN_FILENO;

	if (fd < 0)
		return complain(EXIT_FAILED, "cannot open %s: %m; %s", path,
				errno == EACCES ?
					"run rprofctl as its owner, or with sudo" :
					"name a capture, or make one with: rprofctl record -p PID");
	report_arg(args, "--%s=%d:%s", catch_up(fd) ? "growing-fd" : "fd", fd,
		   fd == STDIN_FILENO ? "the standard input" : path);
	return EXIT_DONE;
}

/* Frees @path. */
static int add_found(char *path, void *args)
{
	const int status = add_capture(args, path);

	free(path);
	return status;
}

int relay(int argc, char **argv)
{
	const bool diff = !strcmp(argv[0], "diff");
	struct report_args args = {};
	int status;

	/* All captures are open at once, and a day of intervals is more than the usual limit. */
	allow_many_files();
	if (diff)
		report_arg(&args, "--diff");
	status = add_options(&args, argc, argv);
	if (!status && !diff && optind == argc)
		status = add_capture(&args, DEFAULT_CAPTURE);
	for (int i = optind; i < argc && !status; i++)
		status = diff ? add_capture(&args, argv[i]) :
				for_captures_in(argv[i], add_found, &args);
	if (!status)
		return report_spawn(&args, STDIN_FILENO, STDOUT_FILENO);
	report_args_free(&args);
	return status;
}
