// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl record: a session in the foreground. */
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/cmd/cmd.h"
#include "control/cmd/fleet.h"
#include "control/session/foreground.h"

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "max-memory", required_argument, NULL, OPTION_MAX_MEMORY },
	{ "user", required_argument, NULL, OPTION_USER },
	{ "push", required_argument, NULL, OPTION_PUSH },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "token-file", required_argument, NULL, OPTION_TOKEN_FILE },
	{ "ca-file", required_argument, NULL, OPTION_CA_FILE },
	{ "tenant", required_argument, NULL, OPTION_TENANT },
	{ "spool", required_argument, NULL, OPTION_SPOOL },
	{},
};

struct record {
	const char *format;
	struct fleet fleet;
	bool has_options; /* each makes -o a report of a given format, or a directory */
};

static int take_option(int option, const char *value, void *data)
{
	struct record *record = data;
	const struct option *row = options;

	record->has_options = true;
	while (row->val != option)
		row++;
	if (option != 'f')
		return fleet_take(&record->fleet, row, value);
	record->format = value;
	return EXIT_DONE;
}

/* No capture belongs beside a device or a descriptor, such as /dev/stdout or /dev/fd/3. */
static bool has_room_beside(const char *path)
{
	char *copy = xstrdup(path), *directory = realpath(dirname(copy), NULL);
	const bool special = directory &&
			     (!strcmp(directory, "/dev") || !strcmp(directory, "/dev/pts") ||
			      !fnmatch("/proc/*/fd", directory, 0));

	free(directory);
	free(copy);
	return !special;
}

/* Only rprof-report knows the formats, and it refuses one that is none. */
static int settle_format(struct config *config)
{
	struct report_args args = {};
	char extension[32] = "";
	int answer[2], status;

	if (pipe2(answer, O_CLOEXEC))
		return complain(EXIT_FAILED,
				"cannot make a pipe: %m; raise the limit on open files");
	report_arg(&args, "--extension");
	report_arg(&args, "%s", config->format);
	status = report_spawn(&args, STDIN_FILENO, answer[1]);
	close(answer[1]);
	if (read(answer[0], extension, sizeof(extension) - 1) < 0)
		status = complain(EXIT_FAILED, "cannot hear rprof-report: %m; try again");
	close(answer[0]);

	config->export = config->output ?: xasprintf("rprof%s", extension);
	if (config->output && has_room_beside(config->output))
		config->capture = xasprintf("%s.data", config->output);
	else
		config->capture = DEFAULT_CAPTURE;
	return status;
}

static int run(int argc, char **argv)
{
	static struct config config;
	static struct record record;
	const struct own_options own = {
		"f:", options, take_option, &record, OPTION_LABEL, &record.has_options,
	};
	int status = parse_session(argc, argv, &config, &own);

	if (status || config.explain)
		return status;
	config.format = record.format;
	if (record.fleet.needs_every)
		return fleet_run(&record.fleet, &config);
	if (config.format)
		status = settle_format(&config);
	return status ?: foreground_run(&config);
}

const struct command record_command = {
	.name = "record",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "profile until Ctrl-C, -d, or the last target's exit",
	.help = SESSION_HELP OUTPUT_HELP
	"  -f, --format FORMAT     write this report, whatever the name of the file\n"
	"      --file FILE         rbspy's name for -o\n"
	"      --subprocesses      as in rbspy, but children are always followed\n" FLEET_HELP "\n"
	"Examples:\n"
	"  sudo rprofctl record -p 412 -d 30s -o flame.svg\n"
	"  sudo rprofctl record -p 412 -e wall -o wall.svg\n"
	"  sudo rprofctl record -e uprobe:rb_make_exception -- bundle exec rspec\n"
	"  sudo rprofctl record -a --every 10s --push http://localhost:4040\n",
	.run = run,
};
