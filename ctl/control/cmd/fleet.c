// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The options of record --every. Most are for rprof-report, which does all but the collecting. */
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>

#include "control/cmd/fleet.h"
#include "control/session/foreground.h"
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

static int take_every(struct fleet *fleet, const char *value)
{
	if (parse_duration(value, &fleet->every_ns))
		return EXIT_USAGE;
	if (fleet->every_ns < MIN_EVERY_NS || fleet->every_ns > MAX_EVERY_NS)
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

int fleet_take(struct fleet *fleet, const struct option *option, const char *value)
{
	if (!fleet->needs_every)
		report_arg(&fleet->args, "--fleet");
	fleet->needs_every = option->name;
	if (option->val >= OPTION_LABEL)
		fleet->needs_push = option->name;

	switch (option->val) {
	case OPTION_EVERY:
		return take_every(fleet, value);
	case OPTION_KEEP:
		return parse_number("number of files", value, MAX_KEEP, &fleet->keep);
	case OPTION_MAX_MEMORY:
		return parse_amount("size in MiB", value, "MiB", MAX_MIB, &fleet->memory_mib);
	case OPTION_SPOOL:
		return parse_amount("size in MiB", value, "MiB", MAX_MIB, &fleet->spool_mib);
	case OPTION_USER:
		return take_user(value);
	}
	fleet->pushes |= option->val == OPTION_PUSH;
	report_option(&fleet->args, option->name, value);
	return EXIT_DONE;
}

static int check(const struct fleet *fleet, const char *directory, const char *format)
{
	if (!fleet->every_ns)
		return complain(EXIT_USAGE, "--%s needs intervals; add --every 10s",
				fleet->needs_every);
	if (!directory && !fleet->pushes)
		return complain(
			EXIT_USAGE,
			"--every has nowhere to put its profiles; add -o DIR, --push URL, or both");
	if (fleet->needs_push && !fleet->pushes)
		return complain(EXIT_USAGE, "--%s is for a server; add --push URL, or leave it out",
				fleet->needs_push);
	if (!directory && (fleet->keep || format))
		return complain(EXIT_USAGE, "%s is for files; add -o DIR, or leave it out",
				format ? "--format" : "--keep");
	return EXIT_DONE;
}

/* With nothing to read, it only checks its options. */
static int try_reader(const struct report_args *args)
{
	struct report_stream stream;

	return report_stream_open(&stream, args) ?: report_stream_close(&stream);
}

int fleet_run(struct fleet *fleet, struct config *config)
{
	const int status = check(fleet, config->output, config->format);
	struct report_args *args = &fleet->args;

	if (status)
		return status;
	config->export = NULL;
	config->settle_ns = fleet->every_ns < MAX_SETTLE_NS ? fleet->every_ns : MAX_SETTLE_NS;
	config->max_growth = (size_t)(fleet->memory_mib ?: DEFAULT_MEMORY_MIB) << 20;

	report_option(args, "output", config->output);
	report_option(args, "format", config->format);
	report_arg(args, "--every-ns=%" PRIu64, fleet->every_ns);
	report_arg(args, "--settle-ns=%" PRIu64, config->settle_ns);
	report_arg(args, "--keep=%u", fleet->keep ?: DEFAULT_KEEP);
	report_arg(args, "--spool-bytes=%" PRIu64,
		   (uint64_t)(fleet->spool_mib ?: DEFAULT_SPOOL_MIB) << 20);
	return try_reader(args) ?: foreground_stream(config, args);
}
