// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl record: a session in the foreground. */
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/foreground.h"
#include "lib/format.h"
#include "lib/user.h"

/* The collector drains this often. */
#define MIN_EVERY_NS (100 * NSEC_PER_MSEC)
/* By default Pyroscope refuses a profile that began over an hour ago. */
#define MAX_EVERY_NS (1800 * NSEC_PER_SEC)
/* With wall, an interval is complete twice this long after its end. */
#define MAX_SETTLE_NS (2 * NSEC_PER_SEC)

/* An hour, at the usual ten seconds. */
#define DEFAULT_KEEP 360
/* The directory is listed once in each interval. */
#define MAX_KEEP 100000
#define DEFAULT_SPOOL_MIB 32
#define DEFAULT_MEMORY_MIB 64
#define MAX_MIB 65536

/* Those from OPTION_LABEL on mean nothing without --push. */
enum {
	OPTION_EVERY = OPTION_OWN,
	OPTION_KEEP,
	OPTION_MAX_MEMORY,
	OPTION_USER,
	OPTION_PUSH,
	OPTION_LABEL,
	OPTION_PUSH_FORMAT,
	OPTION_TOKEN_FILE,
	OPTION_CA_FILE,
	OPTION_TENANT,
	OPTION_SPOOL,
};

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "max-memory", required_argument, NULL, OPTION_MAX_MEMORY },
	{ "user", required_argument, NULL, OPTION_USER },
	{ "push", required_argument, NULL, OPTION_PUSH },
	{ "push-format", required_argument, NULL, OPTION_PUSH_FORMAT },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "token-file", required_argument, NULL, OPTION_TOKEN_FILE },
	{ "ca-file", required_argument, NULL, OPTION_CA_FILE },
	{ "tenant", required_argument, NULL, OPTION_TENANT },
	{ "spool", required_argument, NULL, OPTION_SPOOL },
	{},
};

/* Most of the options of --every are for rprof-report, which does all but the collecting. */
struct record {
	const char *format;
	uint64_t every_ns;
	uint32_t keep, spool_mib, memory_mib;
	bool pushes;
	const char *needs_every, *needs_push; /* an option that was given */
	struct report_args args;
};

static int take_every(struct record *record, const char *value)
{
	if (parse_duration(value, &record->every_ns))
		return EXIT_USAGE;
	if (record->every_ns < MIN_EVERY_NS || record->every_ns > MAX_EVERY_NS)
		return complain(EXIT_USAGE,
				"--every %s is out of range; give a time from 100ms to 30m", value);
	return EXIT_DONE;
}

/* Whoever may run rprofctl with sudo does not thereby get to write as any other user. */
static int take_user(const char *name)
{
	const struct passwd *account = getpwnam(name);

	if (!account)
		return complain(EXIT_USAGE,
				"--user: there is no user %s; create it, or name another", name);
	if (caller().uid && caller().uid != account->pw_uid)
		return complain(
			EXIT_USAGE,
			"--user is for root without sudo, as in a service; leave it out, and rprofctl writes and sends as you");
	caller_set((struct user){ account->pw_uid, account->pw_gid });
	return EXIT_DONE;
}

static int take_option(int option, const char *value, void *data)
{
	const char *name = option_row(options, option)->name;
	struct record *record = data;

	if (option >= OPTION_EVERY)
		record->needs_every = name;
	if (option >= OPTION_LABEL)
		record->needs_push = name;
	record->pushes |= option == OPTION_PUSH;

	switch (option) {
	case 'f':
		record->format = value;
		break;
	case OPTION_EVERY:
		return take_every(record, value);
	case OPTION_KEEP:
		return parse_number("number of files", value, MAX_KEEP, &record->keep);
	case OPTION_MAX_MEMORY:
		return parse_size(value, MIB, MAX_MIB, &record->memory_mib);
	case OPTION_SPOOL:
		return parse_size(value, MIB, MAX_MIB, &record->spool_mib);
	case OPTION_USER:
		return take_user(value);
	}
	report_option(&record->args, name, value);
	return EXIT_DONE;
}

static int check_fleet(const struct record *record, const char *directory)
{
	if (!record->every_ns)
		return complain(EXIT_USAGE, "--%s needs intervals; add --every 10s",
				record->needs_every);
	if (!directory && !record->pushes)
		return complain(
			EXIT_USAGE,
			"--every has nowhere to put its profiles; add -o DIR, --push URL, or both");
	if (record->needs_push && !record->pushes)
		return complain(EXIT_USAGE, "--%s is for a server; add --push URL, or leave it out",
				record->needs_push);
	if (!directory && (record->keep || record->format))
		return complain(EXIT_USAGE, "%s is for files; add -o DIR, or leave it out",
				record->format ? "--format" : "--keep");
	return EXIT_DONE;
}

/* With nothing to read, it only checks its options. */
static int try_reader(const struct report_args *args)
{
	struct report_stream stream;

	return report_stream_open(&stream, args) ?: report_stream_close(&stream);
}

static int run_fleet(struct record *record, struct config *config)
{
	const int status = check_fleet(record, config->output);
	struct report_args *args = &record->args;

	if (status)
		return status;
	config->export = NULL;
	config->settle_ns = record->every_ns < MAX_SETTLE_NS ? record->every_ns : MAX_SETTLE_NS;
	config->max_growth = (size_t)(record->memory_mib ?: DEFAULT_MEMORY_MIB) << 20;

	report_option(args, "output", config->output);
	report_arg(args, "--every-ns=%" PRIu64, record->every_ns);
	report_arg(args, "--settle-ns=%" PRIu64, config->settle_ns);
	report_arg(args, "--keep=%u", record->keep ?: DEFAULT_KEEP);
	report_arg(args, "--spool-bytes=%" PRIu64,
		   (uint64_t)(record->spool_mib ?: DEFAULT_SPOOL_MIB) << 20);
	return try_reader(args) ?: foreground_stream(config, args);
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

static int settle_format(struct config *config)
{
	const char *extension = format_extension(config->format);

	if (!extension)
		return refuse_format(config->format);
	config->export = config->output ?: xasprintf("rprof%s", extension);
	if (config->output && has_room_beside(config->output))
		config->capture = xasprintf("%s.data", config->output);
	else
		config->capture = DEFAULT_CAPTURE;
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	static struct config config;
	static struct record record;
	const struct own_options own = { "f:", options, take_option, &record,
					 .repeats = OPTION_LABEL };
	int status;

	report_arg(&record.args, "--fleet");
	status = parse_session(argc, argv, &config, &own);
	if (status || config.explain)
		return status;
	config.format = record.format;
	if (record.needs_every)
		return run_fleet(&record, &config);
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
	"      --subprocesses      as in rbspy, but children are always followed\n"
	"\n"
	"To run for good:\n"
	"      --every TIME        cut a profile this often, into -o DIR or for --push\n"
	"      --keep N            the files that stay in DIR; default 360\n"
	"      --push URL          send each profile to this server\n"
	"      --push-format KIND  pyroscope (the default), or otlp for OpenTelemetry\n"
	"      --label NAME=VALUE  add a label to what is sent; may be repeated\n"
	"      --token-file FILE   send the token in this file\n"
	"      --ca-file FILE      trust these certificates, and not the system's\n"
	"      --tenant ID         send this X-Scope-OrgID\n"
	"      --spool SIZE        hold this much while the server is down; default 32M\n"
	"      --max-memory SIZE   renew the session once it has grown this much; default 64M\n"
	"      --user USER         write and send as this user, when sudo names none\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl record -p 412 -d 30s -o flame.svg\n"
	"  sudo rprofctl record -p 412 -e wall -o wall.svg\n"
	"  sudo rprofctl record -e uprobe:rb_make_exception -- bundle exec rspec\n"
	"  sudo rprofctl record -a --every 10s --push http://localhost:4040\n",
	.run = run,
};
