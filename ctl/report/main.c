// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprof-report: turns a capture into a report. rprofctl runs it, as the calling user. */
#include <getopt.h>
#include <locale.h>
#include <stdlib.h>

#include "report/export.h"
#include "report/output.h"
#include "report/print.h"

struct request {
	const char *path; /* NULL for stdin */
	const char *name;
	const char *format;
	const char *output;
	const char *event;
	const char *is_export;
	bool live_session;
	bool summary;
	bool help;
};

static const char usage[] =
	"usage: rprof-report [OPTIONS] [CAPTURE]\n"
	"       rprof-report --is-export FILE\n"
	"\n"
	"Reads CAPTURE, or the standard input. rprofctl dump runs this for you.\n"
	"\n"
	"  -f, --format FORMAT   text, jsonl, folded, svg or stacks\n"
	"  -o, --output FILE     write here; without -f, its extension picks the format\n"
	"  -e, --event EVENT     only this event\n"
	"      --name NAME       what to call the capture in messages\n"
	"      --live-session    the capture is still growing, so expect no end\n"
	"      --summary         only the ten hottest methods of each event\n"
	"      --is-export FILE  exit with 0 if FILE's extension names a format, else with 3\n";

static int parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "event", required_argument, NULL, 'e' },
		{ "name", required_argument, NULL, 'n' },
		{ "is-export", required_argument, NULL, 'x' },
		{ "live-session", no_argument, NULL, 'l' },
		{ "summary", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":f:o:e:h", options, NULL)) != -1) {
		switch (option) {
		case 'f':
			request->format = optarg;
			break;
		case 'o':
			request->output = optarg;
			break;
		case 'e':
			request->event = optarg;
			break;
		case 'n':
			request->name = optarg;
			break;
		case 'x':
			request->is_export = optarg;
			break;
		case 'l':
			request->live_session = true;
			break;
		case 's':
			request->summary = true;
			break;
		case 'h':
			request->help = true;
			break;
		default:
			return complain(EXIT_USAGE, "%s: %s; see: rprof-report --help",
					argv[optind - 1],
					option == ':' ? "needs a value" : "unknown option");
		}
	}
	if (argc - optind > 1)
		return complain(EXIT_USAGE, "%s: one capture too many; name only one",
				argv[optind + 1]);
	if (optind < argc && strcmp(argv[optind], "-"))
		request->path = argv[optind];
	if (!request->name)
		request->name = request->path ?: "the standard input";
	return EXIT_DONE;
}

static int refuse_format(const char *name, bool known)
{
	char *names = format_names();

	say(known ? "this release does not write the format '%s'; use one of: %s" :
		    "unknown format '%s'; use one of: %s",
	    name, names);
	free(names);
	return EXIT_USAGE;
}

static int is_export(const char *path)
{
	const struct format *format = format_of_path(path);

	if (!format)
		return EXIT_NO;
	return format->write ? EXIT_DONE : refuse_format(format->name, true);
}

/* NULL if --format names none. */
static const struct format *choose_format(const struct request *request)
{
	static const struct format summary = { "summary", NULL, EXPORT_ALL_EVENTS, export_summary };

	if (request->summary)
		return &summary;
	if (request->format)
		return format_named(request->format);
	return format_of_path(request->output ?: "") ?: format_named("text");
}

/* The first event shown that has samples; failing that, one with loss; failing that, any. */
static uint32_t choose_event(const struct profile *profile)
{
	uint32_t chosen = CAPTURE_NONE;

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (!profile_shows(profile, event))
			continue;
		if (profile->totals[event].samples)
			return event;
		if (chosen == CAPTURE_NONE ||
		    (profile->totals[event].lost && !profile->totals[chosen].lost))
			chosen = event;
	}
	return chosen;
}

static char *event_names(const struct capture *capture)
{
	char *names = NULL;

	for (uint32_t event = 0; event < capture->nr_events; event++)
		names = list_append(names, capture->events[event].name.data);
	return names;
}

/* Sets report->event, and tells the user of a choice that was not theirs. */
static int settle_event(struct report *report, const struct format *format)
{
	const struct profile *profile = report->profile;
	char *names = event_names(&profile->capture);
	int status = EXIT_DONE;

	report->event = choose_event(profile);
	if (profile->only_event && report->event == CAPTURE_NONE)
		status = complain(EXIT_USAGE, "%s has no event '%s'; %s%s", profile->name,
				  profile->only_event,
				  names ? "use -e with one of: " : "it has none, so leave out -e",
				  names ?: "");
	else if (!profile->only_event && format->input == EXPORT_ONE_EVENT &&
		 profile->capture.nr_events > 1)
		say("%s shows one event, here %s; for another, use -e with one of: %s",
		    format->name, profile->capture.events[report->event].name.data, names);
	free(names);
	return status;
}

/* Ends @output, whatever happens. */
static int write_report(const struct profile *profile, const struct format *format,
			struct output *output)
{
	struct report report = {
		.profile = profile,
		.out = output->stream,
		.to_terminal = isatty(output->fd),
	};
	const int status = settle_event(&report, format);
	struct error err;

	if (status) {
		output_discard(output);
		return status;
	}
	format->write(&report);
	return output_commit(output, &err) ? complain(EXIT_FAILED, "%s", err.text) : EXIT_DONE;
}

static int run(const struct request *request, const struct format *format, FILE *in)
{
	struct profile profile = {
		.name = request->name,
		.only_event = request->event,
		.keep_entries = format->input == EXPORT_ENTRIES,
	};
	struct capture_reader *reader;
	enum capture_status ending;
	struct output output;
	struct error err;
	int status;

	reader = capture_reader_new(in, request->name, &profile.capture, &err);
	if (!reader)
		return complain(EXIT_FAILED, "%s", err.text);
	/* Before the reading, which may be long. */
	if (output_open(&output, request->output, fileno(in), &err)) {
		status = complain(EXIT_FAILED, "%s", err.text);
		goto out;
	}

	ending = profile_read(&profile, reader, &err);
	status = write_report(&profile, format, &output);
	if (ending == CAPTURE_DAMAGED)
		status = complain(EXIT_FAILED, "%s", err.text);
	else if (ending == CAPTURE_UNFINISHED && !request->live_session && !status)
		say("%s has no end record: it was cut short, or is still being written; all its whole records are shown",
		    request->name);
out:
	capture_reader_free(reader);
	profile_free(&profile);
	return status;
}

int main(int argc, char **argv)
{
	struct request request = {};
	const struct format *format;
	int status;

	/* The output is UTF-8 in every locale, and wcwidth() has to know. */
	setlocale(LC_CTYPE, "C.UTF-8");

	status = parse(argc, argv, &request);
	if (status)
		return status;
	if (request.help)
		return fputs(usage, stdout) == EOF ? EXIT_FAILED : EXIT_DONE;
	if (request.is_export)
		return is_export(request.is_export);

	format = choose_format(&request);
	if (!format || !format->write)
		return refuse_format(format ? format->name : request.format, format);
	if (request.path && !freopen(request.path, "re", stdin))
		return complain(EXIT_FAILED, "cannot open %s: %m; name a capture that you can read",
				request.path);
	if (isatty(STDIN_FILENO))
		return complain(EXIT_USAGE,
				"no capture to read; name one, or see: rprof-report --help");
	return run(&request, format, stdin);
}
