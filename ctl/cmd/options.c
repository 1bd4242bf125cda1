// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the commands share in reading their arguments. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/options.h"
#include "session/report.h"
#include "util/array.h"

#define DEFAULT_RATE 99
#define MAX_DURATION_DAYS 366
#define MAX_EVENT_NAME 1024
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

int refuse_option(int option, char **argv)
{
	const char letter[] = { '-', optopt, '\0' };
	const char *given = argv[optind - 1];

	/* Amid several letters, getopt has not moved on to the next argument. */
	if (isgraph(optopt & 0xff) && optopt <= CHAR_MAX && strncmp(given, "--", 2))
		given = letter;
	if (option == ':')
		return complain(EXIT_USAGE, "%s needs a value; see: rprofctl %s --help", given,
				argv[0]);
	return complain(EXIT_USAGE, "unknown option %s; see: rprofctl %s --help", given, argv[0]);
}

int refuse_argument(const char *argument, char **argv)
{
	return complain(EXIT_USAGE, "unexpected argument '%s'; see: rprofctl %s --help", argument,
			argv[0]);
}

static bool read_number(const char *text, size_t len, uint32_t max, uint32_t *value)
{
	const unsigned long long number = strtoull(text, NULL, 10);

	*value = number;
	return len && strspn(text, DIGITS) == len && number >= 1 && number <= max;
}

int parse_number(const char *what, const char *text, uint32_t max, uint32_t *value)
{
	const char *start = text + strspn(text, BLANKS);
	const size_t len = strcspn(start, BLANKS);

	if (!read_number(start, len, max, value) || start[len + strspn(start + len, BLANKS)])
		return complain(EXIT_USAGE, "'%s' is no %s; give a whole number from 1 to %u", text,
				what, max);
	return EXIT_DONE;
}

/* Blanks part pids too, so that -p "$(pgrep puma)" works. */
int parse_pids(const char *text, struct pid_list *pids)
{
	const char *at = text + strspn(text, "," BLANKS);

	do {
		const size_t len = strcspn(at, "," BLANKS);
		uint32_t pid;
		size_t i = 0;

		if (!read_number(at, len, INT_MAX, &pid))
			return complain(EXIT_USAGE,
					"'%s' is no list of pids; give numbers, as in -p 412,413",
					text);
		while (i < pids->count && pids->pids[i] != (pid_t)pid)
			i++;
		if (i == pids->count)
			array_append(pids->pids, pids->count, pid);
		at += len + strspn(at + len, "," BLANKS);
	} while (*at);
	return EXIT_DONE;
}

int parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },   { "s", 1 },	  { "ms", 1e-3 },
		      { "m", 60 }, { "min", 60 }, { "h", 3600 } };
	const char *start = text + strspn(text, BLANKS);
	char *end;
	const double number = strtod(start, &end);
	const char *unit = end + strspn(end, BLANKS);
	const size_t len = strcspn(unit, BLANKS);
	const bool plain = end == start + strspn(start, DIGITS ".") &&
			   !unit[len + strspn(unit + len, BLANKS)];

	for (size_t i = 0; plain && i < ARRAY_SIZE(units); i++) {
		const double seconds = number * units[i].seconds;

		if (strlen(units[i].name) == len && !strncmp(unit, units[i].name, len) &&
		    seconds >= 1e-3 && seconds <= MAX_DURATION_DAYS * 86400.0) {
			*ns = seconds * NSEC_PER_SEC + 0.5;
			return EXIT_DONE;
		}
	}
	return complain(
		EXIT_USAGE,
		"'%s' is no duration; give one from 1ms to %d days, as in 30, 30s, 500ms, 2m or 1h",
		text, MAX_DURATION_DAYS);
}

static int add_event(const char *spec, struct config *config)
{
	struct error err;

	if (config->nr_events == RPROF_MAX_EVENTS)
		return complain(EXIT_USAGE,
				"more than %d events; spread them over several sessions",
				RPROF_MAX_EVENTS);
	if (event_parse(spec, &config->events[config->nr_events], &err))
		return complain(EXIT_USAGE, "%s", err.text);
	config->nr_events++;
	return EXIT_DONE;
}

static int rename_event(const char *name, struct config *config)
{
	if (!config->nr_events)
		return complain(EXIT_USAGE, "--as has no event to rename; put it after an -e");
	if (!*name || !strcmp(name, "lost"))
		return complain(EXIT_USAGE,
				"--as '%s': no event can have that name; choose another", name);
	config->events[config->nr_events - 1].name = name;
	return EXIT_DONE;
}

static int settle_events(struct config *config)
{
	if (!config->nr_events)
		add_event("cpu", config);

	for (uint32_t i = 0; i < config->nr_events; i++) {
		struct event *event = &config->events[i];

		event->index = i;
		event->rate = config->rate;
		if (strlen(event->name) > MAX_EVENT_NAME)
			return complain(EXIT_USAGE,
					"an event's name is over %d bytes; shorten it with --as",
					MAX_EVENT_NAME);
		for (uint32_t j = 0; j < i; j++)
			if (!strcmp(config->events[j].name, event->name))
				return complain(
					EXIT_USAGE,
					"the event '%s' is given twice; drop one, or rename it with --as",
					event->name);
	}
	return EXIT_DONE;
}

/* A report's name gives the report, and the capture goes beside it. */
static int settle_output(const char *output, struct config *config)
{
	int status;

	config->capture = output ?: DEFAULT_CAPTURE;
	if (!output)
		return EXIT_DONE;
	if (!*output || !strcmp(output, "-"))
		return complain(
			EXIT_USAGE,
			"-o '%s': a capture needs a file; name one, and print it with: rprofctl dump",
			output);

	status = report_is_export(output);
	if (status == EXIT_DONE) {
		config->export = output;
		config->capture = xasprintf("%s.data", output);
	}
	return status == EXIT_NO ? EXIT_DONE : status;
}

static int settle_target(int argc, char **argv, bool after_dashes, struct config *config)
{
	int count;

	if (optind < argc && !after_dashes)
		return complain(
			EXIT_USAGE,
			"unexpected argument '%s'; put -p before a pid, or -- before a command",
			argv[optind]);
	if (optind < argc)
		config->command = argv + optind;

	count = !!config->pids.count + config->all + !!config->command;
	if (count != 1)
		return complain(EXIT_USAGE, "%s; give one of -p PID, -a and -- COMMAND",
				count ? "more than one kind of target" : "no target to profile");
	return EXIT_DONE;
}

int parse_session(int argc, char **argv, struct config *config)
{
	enum {
		OPTION_AS = 256,
		OPTION_NATIVE
	};
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "all", no_argument, NULL, 'a' },
		{ "event", required_argument, NULL, 'e' },
		{ "as", required_argument, NULL, OPTION_AS },
		{ "rate", required_argument, NULL, 'F' },
		{ "duration", required_argument, NULL, 'd' },
		{ "output", required_argument, NULL, 'o' },
		{ "native", no_argument, NULL, OPTION_NATIVE },
		{},
	};
	const char *output = NULL;
	int option, parsed = 1, status = EXIT_DONE;

	*config = (struct config){ .rate = DEFAULT_RATE };
	while (!status &&
	       (option = getopt_long(argc, argv, "+:p:ae:F:d:o:", options, NULL)) != -1) {
		parsed = optind;
		switch (option) {
		case 'p':
			status = parse_pids(optarg, &config->pids);
			break;
		case 'a':
			config->all = true;
			break;
		case 'e':
			status = add_event(optarg, config);
			break;
		case OPTION_AS:
			status = rename_event(optarg, config);
			break;
		case 'F':
			status = parse_number("rate", optarg, RPROF_MAX_RATE, &config->rate);
			break;
		case 'd':
			status = parse_duration(optarg, &config->duration_ns);
			break;
		case 'o':
			output = optarg;
			break;
		case OPTION_NATIVE:
			config->native = true;
			break;
		default:
			status = refuse_option(option, argv);
		}
	}
	return status							  ?:
		       settle_target(argc, argv, optind > parsed, config) ?:
		       settle_events(config)				  ?:
		       settle_output(output, config);
}
