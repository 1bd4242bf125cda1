// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the arguments of a command that runs a session. */
#include <rprof/alloc.h>
#include <stdlib.h>
#include <string.h>

#include "control/cmd/options.h"
#include "control/target/frameworks.h"
#include "lib/array.h"
#include "lib/format.h"

#define DEFAULT_RATE 99
#define MAX_EVENT_NAME 1024
#define REQUEST_EVENT "request"

enum {
	OPTION_AS = 256,
	OPTION_IF,
	OPTION_CAPTURE,
	OPTION_SLOWER_THAN,
	OPTION_EXPLAIN,
	OPTION_MAX_OVERHEAD,
	OPTION_MAX_SIZE,
	OPTION_NATIVE,
	OPTION_NO_REQUESTS,
	OPTION_FRAMEWORK,
	OPTION_SUBPROCESSES,
};

static const struct option session_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "all", no_argument, NULL, 'a' },
	{ "event", required_argument, NULL, 'e' },
	{ "as", required_argument, NULL, OPTION_AS },
	{ "if", required_argument, NULL, OPTION_IF },
	{ "capture", required_argument, NULL, OPTION_CAPTURE },
	{ "slower-than", required_argument, NULL, OPTION_SLOWER_THAN },
	{ "explain", no_argument, NULL, OPTION_EXPLAIN },
	{ "rate", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "max-overhead", required_argument, NULL, OPTION_MAX_OVERHEAD },
	{ "duration", required_argument, NULL, 'd' },
	{ "output", required_argument, NULL, 'o' },
	{ "file", required_argument, NULL, 'o' },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "native", no_argument, NULL, OPTION_NATIVE },
	{ "no-requests", no_argument, NULL, OPTION_NO_REQUESTS },
	{ "framework", required_argument, NULL, OPTION_FRAMEWORK },
	{ "subprocesses", no_argument, NULL, OPTION_SUBPROCESSES },
};

struct parse {
	struct config *config;
	const struct own_options *own;
	struct once of_session, of_event, of_malloc;
	uint32_t period, byte_period; /* from -c: for alloc, and for malloc */
	uint32_t listed; /* the first of the events that the last -e named */
	bool has_rate;
	bool has_own; /* the command's own options make -o a report of a given format, or a directory */
	uint64_t slower_than_ns; /* given before any -e, and so for all */
	struct event *requests; /* what -e request became */
	const char *implied_by; /* the option that stood before any -e, and so meant cpu */
};

static int add_event(const char *spec, struct parse *parse)
{
	struct config *config = parse->config;
	struct error err;

	if (parse->implied_by)
		return complain(EXIT_USAGE, "%s has no event before it; put it after its -e",
				parse->implied_by);
	if (config->nr_events == RPROF_MAX_EVENTS)
		return complain(EXIT_USAGE,
				"more than %d events; spread them over several sessions",
				RPROF_MAX_EVENTS);
	if (event_parse(spec, &config->events[config->nr_events], &err))
		return complain(EXIT_USAGE, "%s", err.text);
	config->events[config->nr_events++].slower_than_ns = parse->slower_than_ns;
	parse->of_event = (struct once){};
	return EXIT_DONE;
}

static int add_requests(struct parse *parse)
{
	struct config *config = parse->config;

	if (!parse->own->take_requests)
		return complain(
			EXIT_USAGE,
			"-e request is for trace; record with -e wall, and then use: rprofctl dump --requests");
	if (parse->requests)
		return complain(EXIT_USAGE, "-e request is given twice; drop one");
	if (add_event("wall", parse))
		return EXIT_USAGE;
	parse->requests = &config->events[config->nr_events - 1];
	parse->requests->name = REQUEST_EVENT;
	return EXIT_DONE;
}

static int add_events(const char *list, struct parse *parse)
{
	int status;

	parse->listed = parse->config->nr_events;
	do {
		const size_t len = event_length(list += strspn(list, " "));
		const char *spec = xasprintf("%.*s", (int)len, list);

		status = strcmp(spec, REQUEST_EVENT) ? add_event(spec, parse) : add_requests(parse);
		list += len + !!list[len];
	} while (!status && *list);
	return status;
}

/* A request's duration takes all of its records, so the report does the choosing. */
static int settle_requests(struct parse *parse)
{
	struct event *event = parse->requests;

	if (!event)
		return EXIT_DONE;
	if (event->nr_conditions)
		return complain(
			EXIT_USAGE,
			"--if would drop a part of each request's time; choose with --request NAME or --slower-than");
	parse->own->take_requests(event->name, event->slower_than_ns, parse->own->data);
	event->slower_than_ns = 0;
	return EXIT_DONE;
}

static int rename_event(const char *name, const struct parse *parse)
{
	struct config *config = parse->config;

	if (!config->nr_events)
		return complain(EXIT_USAGE, "--as has no event to rename; put it after an -e");
	if (config->nr_events > parse->listed + 1)
		return complain(
			EXIT_USAGE,
			"--as renames one event, not a list; give that one an -e of its own");
	if (!*name || !strcmp(name, "lost"))
		return complain(EXIT_USAGE,
				"--as '%s': no event can have that name; choose another", name);
	config->events[config->nr_events - 1].name = name;
	return EXIT_DONE;
}

static void imply_event(const char *option, struct parse *parse)
{
	if (!parse->config->nr_events) {
		add_event("cpu", parse);
		parse->implied_by = option;
	}
}

/* An option after a list is for each event in it. */
static int qualify_events(int option, const char *value, struct parse *parse)
{
	struct config *config = parse->config;

	for (uint32_t i = parse->listed; i < config->nr_events; i++) {
		struct event *event = &config->events[i];

		if (option == OPTION_IF)
			array_append(event->conditions, event->nr_conditions, value);
		else if (option == OPTION_CAPTURE)
			array_append(event->captures, event->nr_captures, value);
		else if (parse_threshold(value, &event->slower_than_ns))
			return EXIT_USAGE;
	}
	return EXIT_DONE;
}

/* It is malloc's if that is the only one to take it so far, or the nearer of the two. */
static bool counts_bytes(const struct config *config)
{
	for (uint32_t i = config->nr_events; i--;)
		if (config->events[i].type == &alloc_event ||
		    config->events[i].type == &malloc_event)
			return config->events[i].type == &malloc_event;
	return false;
}

static int settle_events(struct parse *parse)
{
	struct config *config = parse->config;
	uint32_t watches = 0;
	struct error err;

	imply_event(NULL, parse);
	if (config->no_requests && *config->frameworks)
		return complain(EXIT_USAGE, "--no-requests turns --framework off; drop one");
	if (parse->period && !event_of_type(config, &alloc_event)) {
		if (parse->byte_period || !event_of_type(config, &malloc_event))
			return complain(
				EXIT_USAGE,
				"-c is how much a record of alloc or malloc stands for; add -e alloc, or set a rate with -F");
		parse->byte_period = parse->period;
	}
	for (uint32_t i = 0; i < config->nr_events; i++) {
		struct event *event = &config->events[i];

		event->index = i;
		event->rate = config->rate;
		event->period = event->type == &malloc_event ? parse->byte_period : parse->period;
		event->has_labels = !config->no_requests;
		event->has_own_rate = event->type->ticks ?
					      parse->has_rate :
					      event->type == &alloc_event && parse->period;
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
		if ((event->type->fits && event->type->fits(event, config, &err)) ||
		    event_compile(event, config->explain ? stdout : NULL, &err))
			return complain(EXIT_USAGE, "%s", err.text);
		/* Whether a method takes one is known only once it is found. */
		watches += event->type == &gc_event;
		if (watches > RPROF_MAX_WATCHES)
			return complain(
				EXIT_USAGE,
				"%s would not be seen: a thread has %d debug registers, and each gc takes one; watch fewer at once",
				event->spec, RPROF_MAX_WATCHES);
	}
	return EXIT_DONE;
}

/* A report's name gives the report, and the capture goes beside it. */
static int settle_output(struct config *config, bool has_own)
{
	const char *output = config->output;

	config->capture = output ?: DEFAULT_CAPTURE;
	if (!output)
		return EXIT_DONE;
	if (!*output || !strcmp(output, "-"))
		return complain(
			EXIT_USAGE,
			"-o '%s': a capture needs a file; name one, and print it with: rprofctl dump",
			output);

	if (has_own)
		return EXIT_DONE;
	if (!format_of_path(output))
		return check_output_name(output, CONTENT_CAPTURE);
	config->export = output;
	config->capture = xasprintf("%s.data", output);
	return EXIT_DONE;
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
	if (count != 1 && (count || !config->explain))
		return complain(EXIT_USAGE, "%s; give one of -p PID, -a and -- COMMAND",
				count ? "more than one kind of target" : "no target to profile");
	return EXIT_DONE;
}

static int take_option(int option, char **argv, struct parse *parse)
{
	const struct own_options *own = parse->own;
	struct config *config = parse->config;

	if (option >= OPTION_OWN ||
	    (option < OPTION_AS && option != ':' && strchr(own->letters, option))) {
		parse->has_own = true;
		return own->take(option, optarg, own->data);
	}

	switch (option) {
	case 'p':
		return take_pids(argv, &config->pids);
	case 'a':
		config->all = true;
		break;
	case 'e':
		return add_events(optarg, parse);
	case OPTION_AS:
		return rename_event(optarg, parse);
	case OPTION_IF:
	case OPTION_CAPTURE:
		imply_event(option == OPTION_IF ? "--if" : "--capture", parse);
		return qualify_events(option, optarg, parse);
	case OPTION_SLOWER_THAN:
		return config->nr_events ? qualify_events(option, optarg, parse) :
					   parse_threshold(optarg, &parse->slower_than_ns);
	case OPTION_EXPLAIN:
		config->explain = true;
		break;
	case 'F':
		parse->has_rate = true;
		return parse_number("rate", optarg, RPROF_MAX_RATE, &config->rate);
	case 'c':
		if (counts_bytes(config))
			return parse_size(optarg, 1, RPROF_MAX_PERIOD, &parse->byte_period);
		return parse_number("count", optarg, RPROF_MAX_PERIOD, &parse->period);
	case OPTION_MAX_OVERHEAD:
		return parse_amount("percentage", optarg, "%", ANY_OVERHEAD, &config->max_overhead);
	case 'd':
		return parse_duration(optarg, &config->duration_ns);
	case 'o':
		config->output = optarg;
		break;
	case OPTION_MAX_SIZE:
		return parse_size(optarg, MIB, MAX_CAPTURE_MIB, &config->max_mib);
	case OPTION_NATIVE:
		config->native = true;
		break;
	case OPTION_NO_REQUESTS:
		config->no_requests = true;
		break;
	case OPTION_FRAMEWORK:
		return frameworks_add_file(config, optarg);
	case OPTION_SUBPROCESSES:
		/* rbspy's name for what is always done. */
		break;
	default:
		return refuse_option(option, argv);
	}
	return EXIT_DONE;
}

static int check_repeat(int option, const struct option *options, struct parse *parse)
{
	const bool of_event = option == OPTION_AS || option == OPTION_SLOWER_THAN;

	if (option == 'p' || option == 'e' || option == OPTION_IF || option == OPTION_CAPTURE ||
	    option == OPTION_FRAMEWORK || option == parse->own->repeats)
		return EXIT_DONE;
	if (option == 'c' && counts_bytes(parse->config))
		return once_take(&parse->of_malloc, options, option, optarg);
	return once_take(of_event ? &parse->of_event : &parse->of_session, options, option, optarg);
}

/* The caller frees the result. */
static struct option *all_options(const struct own_options *own)
{
	struct option *options = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(session_options); i++)
		array_append(options, count, session_options[i]);
	for (const struct option *option = own->options; option && option->name; option++)
		array_append(options, count, *option);
	array_append(options, count, (struct option){});
	return options;
}

int parse_session(int argc, char **argv, struct config *config, const struct own_options *own)
{
	static const struct own_options none = { .letters = "" };
	struct parse parse = { .config = config, .own = own ?: &none };
	char *letters = xasprintf("+:p:ae:F:c:d:o:%s", parse.own->letters);
	struct option *options = all_options(parse.own);
	int option, parsed = 1, status = EXIT_DONE;

	*config = (struct config){ .rate = DEFAULT_RATE, .frameworks = "" };
	while (!status && (option = getopt_long(argc, argv, letters, options, NULL)) != -1) {
		status = check_repeat(option, options, &parse) ?: take_option(option, argv, &parse);
		parsed = optind;
	}
	free(options);
	free(letters);

	status = status ?: settle_target(argc, argv, optind > parsed, config);
	status = status ?: settle_requests(&parse);
	status = status ?: settle_events(&parse);
	return status ?: settle_output(config, parse.has_own);
}
