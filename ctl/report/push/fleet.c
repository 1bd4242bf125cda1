// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * rprof-report --fleet: the unprivileged half of record --every. It reads captures from stdin, one
 * for each session, and stores or pushes their intervals. rprofctl has checked the numbers.
 */
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "report/push/cutter.h"
#include "report/push/push.h"
#include "report/push/store.h"

struct fleet {
	struct cutting cutting;
	struct store store;
	struct server server;
	struct pusher pusher;
	struct string_table label_values;
	size_t spool_limit;

	struct coverage covered; /* by the last session */
	uint64_t stored, unstored;
	int status;
};

static const struct protocol *const protocols[] = { &pyroscope_protocol, &otlp_protocol };

/* @labels are the values of --label. */
static int choose_protocol(struct pusher *pusher, const char *name, char **labels, size_t count)
{
	int status = EXIT_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (!strcmp(protocols[i]->name, name))
			pusher->protocol = protocols[i];
	}
	if (!pusher->protocol)
		return complain(EXIT_USAGE, "unknown --push-format '%s'; use pyroscope or otlp",
				name);
	for (size_t i = 0; i < count && !status; i++)
		status = labels_parse(&pusher->labels, pusher->protocol, labels[i]);
	return status;
}

static int parse(int argc, char **argv, struct fleet *fleet)
{
	static const struct option options[] = {
		{ "every-ns", required_argument, NULL, 'e' },
		{ "settle-ns", required_argument, NULL, 's' },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'f' },
		{ "keep", required_argument, NULL, 'k' },
		{ "push", required_argument, NULL, 'p' },
		{ "push-format", required_argument, NULL, 'P' },
		{ "token-file", required_argument, NULL, 't' },
		{ "ca-file", required_argument, NULL, 'a' },
		{ "tenant", required_argument, NULL, 'n' },
		{ "spool-bytes", required_argument, NULL, 'b' },
		{ "label", required_argument, NULL, 'l' },
		{},
	};
	const char *given[CHAR_MAX] = {
		['e'] = "", ['s'] = "", ['k'] = "", ['b'] = "", ['P'] = protocols[0]->name
	};
	/* One too many is enough to be refused. */
	char *labels[MAX_USER_LABELS + 1];
	size_t nr_labels = 0;
	int option;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			return complain(
				EXIT_USAGE,
				"rprof-report is of another release; install both tools from one");
		if (option == 'l' && nr_labels < ARRAY_SIZE(labels))
			labels[nr_labels++] = optarg;
		given[option] = optarg;
	}
	if (choose_protocol(&fleet->pusher, given['P'], labels, nr_labels))
		return EXIT_USAGE;
	fleet->cutting.every_ns = strtoull(given['e'], NULL, 10);
	fleet->cutting.settle_ns = strtoull(given['s'], NULL, 10);
	fleet->spool_limit = strtoull(given['b'], NULL, 10);
	fleet->store =
		(struct store){ given['o'], given['f'], .keep = strtoul(given['k'], NULL, 10) };
	fleet->server = (struct server){ fleet->pusher.protocol, given['p'], given['t'], given['a'],
					 given['n'] };
	if (!fleet->cutting.every_ns)
		return complain(EXIT_USAGE,
				"--fleet is for rprofctl to run; use: rprofctl record --every 10s");
	return EXIT_DONE;
}

/* Neither a full disk nor a server ends the session: both may mend. */
static void deliver(const struct slice *slice, void *data)
{
	struct fleet *fleet = data;
	struct error err;

	if (fleet->pusher.spool && push_slice(&fleet->pusher, slice, &err))
		fleet->status = complain(EXIT_FAILED, "%s", err.text);
	if (!fleet->store.directory)
		return;
	if (store_slice(&fleet->store, slice)) {
		fleet->status = EXIT_FAILED;
		fleet->unstored++;
	} else {
		fleet->stored++;
	}
}

static int run(struct fleet *fleet)
{
	struct error err;

	while (ungetc(getc(stdin), stdin) != EOF) {
		if (cut_capture(&fleet->cutting, &fleet->covered, stdin, &err))
			return complain(EXIT_FAILED, "%s", err.text);
		/* rprofctl goes by this process's size to begin the next session. */
		malloc_trim(0);
	}
	if (fleet->unstored)
		say("intervals written to %s: %" PRIu64 "; lost: %" PRIu64, fleet->store.directory,
		    fleet->stored, fleet->unstored);
	else if (fleet->stored)
		say("intervals written to %s: %" PRIu64, fleet->store.directory, fleet->stored);
	return fleet->status;
}

/* Ctrl-C reaches both programs. This one goes on until the other has sent the last interval. */
static void outlast_signals(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

int fleet_main(int argc, char **argv)
{
	struct fleet fleet = { .cutting = { .deliver = deliver, .data = &fleet },
			       .pusher.labels.values = &fleet.label_values };
	int status = parse(argc, argv, &fleet);

	outlast_signals();
	if (!status && fleet.server.url)
		status = spool_start(&fleet.server, fleet.spool_limit, &fleet.pusher.spool);
	if (!status && fleet.store.directory)
		status = store_open(&fleet.store);
	if (!status)
		status = run(&fleet);
	if (fleet.pusher.spool && spool_finish(fleet.pusher.spool))
		status = EXIT_FAILED;
	coverage_free(&fleet.covered);
	string_table_free(&fleet.label_values);
	string_table_free(&fleet.pusher.requests);
	return status;
}
