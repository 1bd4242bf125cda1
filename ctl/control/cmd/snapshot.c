// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl snapshot: the stack of every thread and fiber, now. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/report.h"
#include "lib/intern.h"

static void enqueue(struct address_table *queue, const struct pid_list *pids)
{
	for (size_t i = 0; i < pids->count; i++)
		address_intern(queue, pids->pids[i]);
}

static int snapshot_write(const struct pid_list *roots, int fd, struct error *err)
{
	struct inquiry inquiry = { RPROF_ASK_SNAPSHOT, .output = &fd };
	struct inspector inspector = {};
	struct address_table queue = {};
	int ret = 0;

	enqueue(&queue, roots);
	for (uint32_t i = 0; i < queue.count && !ret; i++) {
		struct pid_list children = proc_children(queue.addresses[i]);

		inquiry.question.pid = queue.addresses[i];
		inquiry.question.flags = i < roots->count ? 0 : RPROF_SNAPSHOT_DESCENDANT;
		enqueue(&queue, &children);
		free(children.pids);
		ret = inspector_ask(&inspector, &inquiry, err);
	}
	inquiry.question.pid = 0;
	ret = ret ?: inspector_ask(&inspector, &inquiry, err);
	inspector_stop(&inspector);
	address_table_free(&queue);
	return ret;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "format", required_argument, NULL, 'f' },
		{},
	};
	struct report report = { .name = "the snapshot", .format = "stacks" };
	static struct pid_list pids;
	struct once once = {};
	struct error err;
	int option, fd;

	while ((option = getopt_long(argc, argv, ":p:f:", options, NULL)) != -1) {
		if (option == 'f' && once_take(&once, options, option, optarg))
			return EXIT_USAGE;
		if (option == 'f')
			report.format = strcmp(optarg, "text") ? optarg : "stacks";
		else if (option != 'p')
			return refuse_option(option, argv);
		else if (take_pids(argv, &pids))
			return EXIT_USAGE;
	}
	if (optind < argc)
		return refuse_argument(argv[optind], argv);
	if (!pids.count)
		return complain(EXIT_USAGE, "no process to look at; give -p PID");

	fd = memfd_create("snapshot", MFD_CLOEXEC);
	if (snapshot_write(&pids, fd, &err))
		return complain(EXIT_FAILED, "%s", err.text);
	return report_run(&report, fd);
}

const struct command snapshot_command = {
	.name = "snapshot",
	.synopsis = "-p PID [-f FORMAT]",
	.summary = "every thread's and fiber's stack, now; needs no module",
	.help = "  -p, --pid PID[,PID...]  the processes, with their descendants; none is paused\n"
		"  -f, --format FORMAT     text (the default), jsonl, folded or svg\n"
		"\n"
		"Example:\n"
		"  sudo rprofctl snapshot -p 412\n",
	.run = run,
};
