// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads rprof-report's arguments. */
#include <limits.h>
#include <stdlib.h>

#include "lib/array.h"
#include "lib/captures.h"
#include "lib/options.h"
#include "report/job/request.h"

#define DEFAULT_FRAMES 3
/* Nobody reads more explanations, and each takes memory. */
#define MAX_SLOWEST 10000
#define DIGITS "0123456789"

enum {
	OPTION_NAME = NR_REPORT_OPTIONS,
	OPTION_LIVE_SESSION,
	OPTION_FD,
	OPTION_GROWING_FD,
	OPTION_FRAMES,
	OPTION_REQUESTS_FROM,
	OPTION_SLOWER_THAN,
	OPTION_SETTLE,
	OPTION_MODE, /* plus the mode */
};

const char request_usage[] =
	"usage: rprof-report [OPTIONS] [CAPTURE...]\n"
	"       rprof-report --diff [OPTIONS] BEFORE AFTER\n"
	"\n"
	"Reads each CAPTURE, or the standard input. rprofctl runs this for you.\n"
	"It takes the options of rprofctl dump and rprofctl diff, and these:\n"
	"\n"
	"  --summary             only the ten hottest methods of each event\n"
	"  --trace               print each event as it arrives, as text or jsonl\n"
	"  --frames N            the frames that a trace prints of each stack; default 3\n"
	"  --slower-than TIME    with --trace --requests, only those that last this long\n"
	"  --requests-from EVENT the wall event that such a trace times requests by\n"
	"  --settle TIME         its session writes the waits under way this often\n"
	"  --top                 a table of methods that follows the capture as it grows\n"
	"  --name NAME           what to call the capture in messages\n"
	"  --live-session        the capture is still growing, so expect no end\n"
	"  --fd FD:NAME          a capture that is open already\n"
	"  --growing-fd FD:NAME  the same, and still growing\n";

/* Moves *@text past a number of at most @max. */
static bool take_number(const char **text, uint32_t max, uint32_t *value)
{
	const size_t len = strspn(*text, DIGITS);
	const unsigned long long number = strtoull(*text, NULL, 10);

	*value = number;
	*text += len;
	return len && number <= max;
}

static int parse_time(const char *option, const char *text, uint64_t *ns, struct clock_time *clock)
{
	if (read_time(text, ns) || clock_parse(text, clock))
		return EXIT_DONE;
	return complain(
		EXIT_USAGE,
		"%s '%s' is no time; count from the capture's start, as in 30, 1.5s, 500ms, 2m or 1h, or give a clock time, as in 14:05:30 or '2026-03-14 14:05'",
		option, text);
}

static int add_fd(const char *text, bool growing, struct request *request)
{
	struct input input = { .name = text, .growing = growing };
	uint32_t fd;

	if (!take_number(&input.name, INT_MAX, &fd) || *input.name++ != ':')
		return complain(EXIT_USAGE, "'%s' is no FD:NAME; see: rprof-report --help", text);
	input.fd = fd;
	array_append(request->inputs, request->nr_inputs, input);
	return EXIT_DONE;
}

/* The request keeps @path. */
static int add_file(char *path, void *data)
{
	const struct input file = { .name = path, .path = path, .fd = -1 };
	struct request *request = data;

	array_append(request->inputs, request->nr_inputs, file);
	return EXIT_DONE;
}

static int add_path(const char *path, struct request *request)
{
	const struct input standard = { .name = "the standard input", .fd = STDIN_FILENO };

	if (!strcmp(path, "-")) {
		array_append(request->inputs, request->nr_inputs, standard);
		return EXIT_DONE;
	}
	return request->mode == MODE_DUMP ? for_captures_in(path, add_file, request) :
					    add_file(xstrdup(path), request);
}

/* The path in a uprobe's name may have a comma. */
static void add_events(char *names, struct selection *selection)
{
	const char *commas = strchr(names, '/') ? "" : ",";

	while (names) {
		const char *name = strsep(&names, commas);

		if (!selection->nr_events || !selects_event(selection, capture_string(name)))
			array_append(selection->events, selection->nr_events, name);
	}
}

static int set_sort(const char *name, struct request *request)
{
	if (strcmp(name, "self") && strcmp(name, "total"))
		return complain(EXIT_USAGE, "--sort '%s': use self or total", name);
	request->sort = strcmp(name, "self") ? SORT_TOTAL : SORT_SELF;
	return EXIT_DONE;
}

static int add_group(const char *field, struct shape *shape)
{
	for (uint32_t i = 0; i < shape->nr_group_by; i++) {
		if (!strcmp(shape->group_by[i], field))
			return EXIT_DONE;
	}
	if (shape->nr_group_by == MAX_GROUP_FIELDS)
		return complain(EXIT_USAGE, "more than %d of --group-by; drop some",
				MAX_GROUP_FIELDS);
	shape->group_by[shape->nr_group_by++] = field;
	return EXIT_DONE;
}

static int set_mode(enum mode mode, struct request *request)
{
	if (request->mode != MODE_DUMP && request->mode != MODE_HELP && request->mode != mode)
		return complain(
			EXIT_USAGE,
			"--summary, --trace, --top and --diff exclude each other; give one");
	if (request->mode != MODE_HELP)
		request->mode = mode;
	return EXIT_DONE;
}

static int set_idle(enum idle_rule rule, struct selection *selection)
{
	if (selection->idle && selection->idle != rule)
		return complain(EXIT_USAGE, "--idle and --no-idle exclude each other; give one");
	selection->idle = rule;
	return EXIT_DONE;
}

/* Each further value of these adds to the others. */
static bool may_repeat(int option)
{
	return option == 'e' || option == 'p' || option == REPORT_THREAD ||
	       option == REPORT_FOCUS || option == REPORT_GROUP_BY || option == OPTION_FD ||
	       option == OPTION_GROWING_FD || option == REPORT_REQUEST;
}

static int parse_selection(int option, char *value, struct selection *selection)
{
	switch (option) {
	case 'e':
		add_events(value, selection);
		break;
	case 'p':
		return parse_pids(value, &selection->pids);
	case REPORT_THREAD:
		array_append(selection->threads, selection->nr_threads, value);
		break;
	case REPORT_FOCUS:
		array_append(selection->methods, selection->nr_methods, (struct pattern){});
		return pattern_parse(&selection->methods[selection->nr_methods - 1], "--focus",
				     value);
	case REPORT_REQUEST:
		array_append(selection->requests, selection->nr_requests, value);
		break;
	case REPORT_FROM:
		return parse_time("--from", value, &selection->from_ns, &selection->from_clock);
	case REPORT_TO:
		if (parse_time("--to", value, &selection->to_ns, &selection->to_clock))
			return EXIT_USAGE;
		if (!selection->to_ns && !selection->to_clock.given)
			return complain(EXIT_USAGE, "--to %s leaves nothing; give a later time",
					value);
		break;
	case REPORT_LIVE:
		selection->live = true;
		break;
	case REPORT_IDLE:
		return set_idle(IDLE_KEPT, selection);
	case REPORT_NO_IDLE:
		return set_idle(IDLE_DROPPED, selection);
	}
	return EXIT_DONE;
}

static int parse_option(int option, char *value, struct request *request)
{
	const char *rest = value;

	switch (option) {
	case 'f':
		request->format = value;
		break;
	case 'o':
		request->output = value;
		break;
	case REPORT_BYTES:
		request->shape.bytes = true;
		break;
	case REPORT_LINES:
		request->shape.lines = true;
		break;
	case REPORT_FOLD_GEMS:
		request->shape.fold_gems = true;
		break;
	case REPORT_VM_FRAMES:
		request->shape.vm_frames = true;
		break;
	case REPORT_GROUP_BY:
		request->selection.gvl_waits |= !strcmp(value, HOLDER_FIELD);
		return add_group(value, &request->shape);
	case REPORT_ANNOTATE:
		return pattern_parse(&request->annotate, "--annotate", value);
	case REPORT_CALLERS:
		return pattern_parse(&request->callers, "--callers", value);
	case REPORT_CALLEES:
		return pattern_parse(&request->callees, "--callees", value);
	case REPORT_APP:
		request->shape.app = true;
		break;
	case REPORT_SORT:
		return set_sort(value, request);
	case 'n':
		return parse_number("number of rows", value, INT_MAX, &request->rows);
	case REPORT_SOURCE:
		request->source = value;
		break;
	case REPORT_NORMALISE:
		request->normalise = value;
		break;
	case REPORT_REQUESTS:
		request->requests = true;
		break;
	case REPORT_SLOWEST:
		return parse_number("number of requests", value, MAX_SLOWEST, &request->slowest);
	case OPTION_REQUESTS_FROM:
		request->requests_from = value;
		break;
	case OPTION_SLOWER_THAN:
		return parse_threshold(value, &request->slower_than_ns);
	case OPTION_SETTLE:
		return parse_duration(value, &request->settle_ns);
	case OPTION_FD:
	case OPTION_GROWING_FD:
		return add_fd(value, option == OPTION_GROWING_FD, request);
	case OPTION_FRAMES:
		if (!take_number(&rest, CAPTURE_MAX_STORED_DEPTH, &request->frames) || *rest)
			return complain(EXIT_USAGE, "--frames '%s': give a number from 0 to %u",
					value, CAPTURE_MAX_STORED_DEPTH);
		break;
	case 'h':
		request->mode = MODE_HELP;
		break;
	case OPTION_MODE ... OPTION_MODE + MODE_HELP:
		return set_mode(option - OPTION_MODE, request);
	default:
		return parse_selection(option, value, &request->selection);
	}
	return EXIT_DONE;
}

static int check_request_options(const struct request *request)
{
	const bool traces = request->mode == MODE_TRACE && request->requests;
	const char *option = request->slowest ? "--slowest" : "--requests";

	if ((request->slowest || (request->requests && !traces)) && request->mode != MODE_DUMP)
		return complain(EXIT_USAGE, "%s shows one profile; use it with rprofctl dump",
				option);
	if ((request->slowest || request->requests) && request->annotate.text)
		return complain(EXIT_USAGE, "%s and --annotate are two reports; give one", option);
	if ((request->requests_from || request->slower_than_ns || request->settle_ns) && !traces)
		return complain(
			EXIT_USAGE,
			"--slower-than, --requests-from and --settle serve a trace of requests; add --trace --requests");
	return EXIT_DONE;
}

static int check_relatives(const struct request *request)
{
	const char *option = relatives_option(request);

	if (option && request->mode != MODE_DUMP)
		return complain(EXIT_USAGE, "%s shows one profile; use it with rprofctl dump",
				option);
	if (option && (request->annotate.text || request->requests || request->slowest))
		return complain(EXIT_USAGE, "%s and %s are two reports; give one", option,
				request->annotate.text ? "--annotate" :
				request->requests      ? "--requests" :
							 "--slowest");
	return EXIT_DONE;
}

static int check(const struct request *request)
{
	const struct selection *selection = &request->selection;
	const bool follows = request->mode == MODE_TRACE || request->mode == MODE_TOP;

	if (selection->to_ns && selection->from_ns >= selection->to_ns)
		return complain(EXIT_USAGE, "--from is not before --to; both count from the start");
	if (request->mode == MODE_DIFF && request->nr_inputs != 2)
		return complain(EXIT_USAGE, "a diff takes two captures; name BEFORE and AFTER");
	if (follows && request->nr_inputs > 1)
		return complain(EXIT_USAGE, "%s: one capture too many; name only one",
				request->inputs[1].name);
	if (follows && selection->live)
		return complain(EXIT_USAGE,
				"--live needs a whole capture; use: rprofctl dump --live");
	if (request->annotate.text && request->mode != MODE_DUMP)
		return complain(EXIT_USAGE,
				"--annotate shows one profile; use it with rprofctl dump");
	if (request->normalise && request->mode != MODE_DIFF)
		return complain(EXIT_USAGE,
				"--normalise scales a comparison; use it with rprofctl diff");
	if (request->source && !request->annotate.text)
		return complain(EXIT_USAGE, "--source serves --annotate; add --annotate METHOD");
	if (selection->gvl_waits && (follows || selection->live))
		return complain(
			EXIT_USAGE,
			"--group-by " HOLDER_FIELD
			" needs all of a capture's wall; use rprofctl dump, without --live");
	return check_relatives(request) ?: check_request_options(request);
}

int request_parse(int argc, char **argv, struct request *request)
{
	static const struct option own_options[] = {
		{ "name", required_argument, NULL, OPTION_NAME },
		{ "live-session", no_argument, NULL, OPTION_LIVE_SESSION },
		{ "fd", required_argument, NULL, OPTION_FD },
		{ "growing-fd", required_argument, NULL, OPTION_GROWING_FD },
		{ "frames", required_argument, NULL, OPTION_FRAMES },
		{ "requests-from", required_argument, NULL, OPTION_REQUESTS_FROM },
		{ "slower-than", required_argument, NULL, OPTION_SLOWER_THAN },
		{ "settle", required_argument, NULL, OPTION_SETTLE },
		{ "summary", no_argument, NULL, OPTION_MODE + MODE_SUMMARY },
		{ "trace", no_argument, NULL, OPTION_MODE + MODE_TRACE },
		{ "top", no_argument, NULL, OPTION_MODE + MODE_TOP },
		{ "diff", no_argument, NULL, OPTION_MODE + MODE_DIFF },
		{ "help", no_argument, NULL, 'h' },
	};
	struct option options[ARRAY_SIZE(own_options) + ARRAY_SIZE(report_options)];
	const char *name = NULL;
	struct once once = {};
	bool growing = false;
	int option;

	memcpy(mempcpy(options, own_options, sizeof(own_options)), report_options,
	       sizeof(report_options));
	*request = (struct request){ .frames = DEFAULT_FRAMES };
	while ((option = getopt_long(argc, argv, REPORT_LETTERS "h", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			return complain(EXIT_USAGE, "%s: %s; see: rprof-report --help",
					argv[optind - 1],
					option == ':' ? "needs a value" : "unknown option");
		if (!may_repeat(option) && once_take(&once, options, option, optarg))
			return EXIT_USAGE;
		if (option == OPTION_NAME)
			name = optarg;
		else if (option == OPTION_LIVE_SESSION)
			growing = true;
		else if (parse_option(option, optarg, request))
			return EXIT_USAGE;
	}
	for (; optind < argc; optind++) {
		const int status = add_path(argv[optind], request);

		if (status)
			return status;
	}
	if (!request->nr_inputs)
		add_path("-", request);
	request->inputs[0].name = name ?: request->inputs[0].name;
	request->inputs[0].growing |= growing;
	return check(request);
}

void request_free(struct request *request)
{
	for (uint32_t i = 0; i < request->nr_inputs; i++)
		free(request->inputs[i].path);
	for (uint32_t i = 0; i < request->selection.nr_methods; i++)
		pattern_free(&request->selection.methods[i]);
	pattern_free(&request->annotate);
	pattern_free(&request->callers);
	pattern_free(&request->callees);
	free(request->inputs);
	free(request->selection.events);
	free(request->selection.pids.pids);
	free(request->selection.threads);
	free(request->selection.methods);
	free(request->selection.requests);
}
