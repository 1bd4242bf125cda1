// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl inspect: which Ruby a process runs, how it was found, and which events work on it. */
#include <limits.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"

static int describe(pid_t pid, struct error *err)
{
	static struct inspector inspector;
	struct inquiry inquiry;
	struct error module;
	struct ruby ruby;

	if (ask_await(&inspector, pid, &ruby, err) != RUBY_OK)
		return -1;
	inquiry = inquiry_about(&ruby, RPROF_ASK_DESCRIBE,
				module_state(&module) == MODULE_LOADED ? "loaded" : module.text);
	if (inspector_ask(&inspector, &inquiry, err))
		return -1;
	print_lines(inquiry.text);
	inspector_stop(&inspector);
	return 0;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, {} };
	struct once once = {};
	struct error err;
	uint32_t pid = 0;
	int option;

	while ((option = getopt_long(argc, argv, ":p:", options, NULL)) != -1) {
		if (option != 'p')
			return refuse_option(option, argv);
		if (once_take(&once, options, option, optarg) ||
		    parse_number("pid", optarg, INT_MAX, &pid))
			return EXIT_USAGE;
	}
	if (optind < argc)
		return refuse_argument(argv[optind], argv);
	if (!pid)
		return complain(EXIT_USAGE, "no process to look at; give -p PID");

	return describe(pid, &err) ? complain(EXIT_FAILED, "%s", err.text) : EXIT_DONE;
}

const struct command inspect_command = {
	.name = "inspect",
	.synopsis = "-p PID",
	.summary = "which Ruby, how it was found, and which events work on it",
	.help = "  -p, --pid PID  the process\n"
		"\n"
		"Example:\n"
		"  sudo rprofctl inspect -p 412\n",
	.run = run,
};
