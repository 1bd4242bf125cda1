// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl dump: a report from a capture, during its session or after it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/writer.h"
#include "cmd/cmd.h"
#include "cmd/options.h"
#include "session/control.h"
#include "session/output.h"
#include "session/report.h"

/* Has the session that is writing the capture put in all that it has. */
static void catch_up(int fd)
{
	struct error err;
	char *text;

	if (control_ask(capture_session(fd), CONTROL_SYNC, &text, &err) < 0 && errno != ENOENT)
		say("the last moments may be missing: %s", err.text);
	free(text);
}

static int open_capture(const char *path)
{
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;

	if (fd < 0)
		say("cannot open %s: %m; %s", path,
		    errno == EACCES ? "run rprofctl as its owner, or with sudo" :
				      "name a capture, or make one with: rprofctl record -p PID");
	return fd;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "event", required_argument, NULL, 'e' },
		{},
	};
	struct report report = {};
	int option, fd;

	while ((option = getopt_long(argc, argv, ":f:o:e:", options, NULL)) != -1) {
		if (option == 'f')
			report.format = optarg;
		else if (option == 'o')
			report.output = optarg;
		else if (option == 'e')
			report.event = optarg;
		else
			return refuse_option(option, argv);
	}
	if (argc - optind > 1)
		return refuse_argument(argv[optind + 1], argv);

	report.name = optind < argc ? argv[optind] : DEFAULT_CAPTURE;
	fd = open_capture(report.name);
	if (fd < 0)
		return EXIT_FAILED;
	report.live = capture_session(fd) && capture_file_is_live(fd);
	if (report.live)
		catch_up(fd);
	return report_run(&report, fd);
}

const struct command dump_command = {
	.name = "dump",
	.synopsis = "[CAPTURE] [-f FORMAT] [-o FILE] [-e EVENT]",
	.summary = "report on a capture, during its session or after it",
	.help = "CAPTURE is rprof.data unless given.\n"
		"\n"
		"  -f, --format FORMAT  text (the default), jsonl, folded, svg or stacks\n"
		"  -o, --output FILE    write here; without -f, its extension picks the format\n"
		"  -e, --event EVENT    only this event\n"
		"\n"
		"Examples:\n"
		"  rprofctl dump -o flame.svg\n"
		"  rprofctl dump rprof.data.old -f jsonl | jq .thread\n",
	.run = run,
};
