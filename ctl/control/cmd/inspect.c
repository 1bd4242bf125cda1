// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl inspect: which Ruby a process runs, how it was found, and which events work on it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "inspect/heap/heap.h"
#include "lib/text.h"

static const char *const ec_homes[] = {
	[RPROF_EC_GLOBAL] = "a global variable, then the list of threads",
	[RPROF_EC_STATIC_TLS] = "static thread-local storage",
	[RPROF_EC_DYNAMIC_TLS] = "the library's thread-local storage",
};

static void show(const char *key, const char *value)
{
	char *safe = text_for_terminal(value, strlen(value));

	printf("%s: %s\n", key, safe);
	free(safe);
}

static void show_ruby(const struct ruby *ruby)
{
	const struct binary *binary = ruby->binary;
	char id[BUILD_ID_SIZE];
	struct error err;

	printf("pid: %d\n", ruby->pid);
	show("ruby", binary->version);
	show("binary", binary->path);
	show("build id", elf_file_build_id(binary->file, id) ? id : "none");
	printf("layout: %s, checked against live memory\n", binary->layout_origin);
	printf("vm: 0x%llx, by %s\n", ruby->vm.vm, binary_symbol_names[SYMBOL_DURING_GC]);
	printf("symbol table: 0x%llx, by %s\n", ruby->vm.symbols,
	       binary_symbol_names[SYMBOL_SYMBOL_COUNT]);
	printf("current thread: in %s, by %s\n", ec_homes[ruby->vm.ec_home],
	       binary_symbol_names[SYMBOL_ERRINFO]);
	show("thread names",
	     ruby->vm.layout.thread_name != RPROF_ABSENT ?
		     "Thread#name" :
		     "the kernel's, of 15 bytes: this build keeps Thread#name elsewhere");
	show("module", module_state(&err) == MODULE_LOADED ? "loaded" : err.text);

	for (const struct event_type *const *type = event_types; *type; type++)
		show((*type)->name, (*type)->support(ruby));
	show("heap", heap_support(ruby));
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, {} };
	struct once once = {};
	struct error err;
	struct ruby ruby;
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

	if (ruby_await(pid, &ruby, &err) != RUBY_OK)
		return complain(EXIT_FAILED, "%s", err.text);
	show_ruby(&ruby);
	return EXIT_DONE;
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
