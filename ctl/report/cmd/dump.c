// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The usual mode: reads all captures, then writes one format. */
#include <stdlib.h>

#include "report/export/export.h"
#include "report/job/job.h"
#include "report/print/check.h"
#include "report/print/endpoints.h"
#include "report/print/print.h"
#include "report/print/table.h"

/* NULL if --format names none. */
static const struct exporter *choose_format(const struct request *request)
{
	static const struct exporter summary = { "summary", EXPORT_DIGESTS, .write = export_summary,
						 .idle_apart = true };

	if (request->mode == MODE_SUMMARY)
		return &summary;
	return exporter_of(format_wanted(request->format, request->output));
}

/* The first event shown that has samples; failing that, one with loss; failing that, any. */
static uint32_t choose_event(const struct profile *profile)
{
	uint32_t chosen = CAPTURE_NONE;

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (!profile_shows(profile, event))
			continue;
		if (profile->totals[event].samples && !is_fate(&profile->capture.events[event]))
			return event;
		if (chosen == CAPTURE_NONE ||
		    (profile->totals[event].lost && !profile->totals[chosen].lost))
			chosen = event;
	}
	return chosen;
}

/* Tells the user of a choice that was not theirs. */
static void say_choice(const struct report *report, const char *what)
{
	const struct capture *capture = &report->profile->capture;
	uint32_t shown = 0;
	char *names;

	for (uint32_t event = 0; event < capture->nr_events; event++)
		shown += profile_offers(report->profile, event) &&
			 profile_shows(report->profile, event) && !is_fate(&capture->events[event]);
	if (shown < 2)
		return;
	names = event_names(report->profile);
	if (report->profile->selection.nr_events == 1)
		say("%s has other fields or another unit in some captures; %s shows only one sort, so merge only captures recorded alike",
		    report->profile->selection.events[0], what);
	else
		say("%s shows one event, here %s; for another, use -e with one of: %s", what,
		    capture->events[report->event].name.data, names);
	free(names);
}

/* The option that asks for a report on requests, or NULL. */
static const char *requests_option(const struct request *request)
{
	return request->slowest ? "--slowest" : request->requests ? "--requests" : NULL;
}

static void print_table(FILE *out, const void *what)
{
	const struct report *report = what;

	print_endpoints(out, report->profile, &report->style, false);
	print_notices(out, report->profile);
}

/* The statements of --slowest are there to be copied, so no terminal gets them cut. */
static int print_requests(const struct report *report, const struct request *request)
{
	const struct profile *profile = report->profile;

	if (!request->slowest) {
		print_fitted(report->out, &report->style, print_table, report);
		return EXIT_DONE;
	}
	if (request->requests) {
		print_endpoints(report->out, profile, &report->style, false);
		fputc('\n', report->out);
	}
	print_slowest(report, request->slowest, request->frames);
	if (!request->requests) {
		fputc('\n', report->out);
		print_resolution(report->out, profile->requests.period_ns);
	}
	print_notices(report->out, profile);
	return EXIT_DONE;
}

/* Tells the profile what to keep. Returns an exit status. */
static int prepare(struct profile *profile, const struct request *request,
		   const struct exporter *format)
{
	const char *of_requests = requests_option(request);
	const char *of_text = of_requests ?: relatives_option(request);
	const char *misfit = request->format ? "-f" : "-o's extension";
	const bool is_text = !strcmp(format->name, "text");

	if (request->annotate.text && (!is_text || request->shape.lines))
		return complain(EXIT_USAGE, "--annotate writes text, by line; leave out %s",
				request->shape.lines ? "--lines" : misfit);
	if (of_text && !is_text)
		return complain(EXIT_USAGE, "%s writes text; leave out %s", of_text, misfit);
	if (of_requests && (request->shape.nr_group_by || request->selection.live))
		return complain(EXIT_USAGE, "%s is about whole requests; leave out %s", of_requests,
				request->selection.live ? "--live" : "--group-by");
	profile->input = request->annotate.text || of_requests ? EXPORT_ONE_EVENT : format->input;
	if (format->idle_apart && !request->annotate.text && !profile->selection.idle)
		profile->selection.idle = IDLE_APART;
	if (format->backtraces)
		profile->capture.naming = NAME_FOR_BACKTRACES;
	if (!request->annotate.text && !relatives_option(request) && !request->selection.gvl_waits)
		profile->requests.detail = request->slowest ? REQUESTS_PIECES : format->requests;
	if (format->new_sink)
		profile->sink = format->new_sink(profile);
	profile->shape.tags = format->tags;
	profile->shape.cohorts = format->cohorts;
	profile->shape.vm_frames |= format->vm_frames;
	return EXIT_DONE;
}

static int check_methods(const struct profile *profile, const struct request *request)
{
	const struct pattern *patterns[] = { &request->annotate, &request->callers,
					     &request->callees };
	int status = EXIT_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !status; i++) {
		if (patterns[i]->text)
			status = check_method(profile, patterns[i]);
	}
	return status;
}

int run_dump(struct job *job)
{
	const struct request *request = job->request;
	const struct exporter *format = choose_format(request);
	struct profile *profile = &job->profile;
	struct report report = { .profile = profile };
	int status;

	if (!format)
		return refuse_format(request->format);
	status = job_check_tables(job, format->name)	   ?:
			 prepare(profile, request, format) ?:
							     job_open_output(job);
	if (!status && format->binary && isatty(job->output.fd))
		return complain(EXIT_USAGE, "%s is not for a terminal; use: -o profile%s",
				format->name, format_extension(format->name));
	for (uint32_t i = 0; i < request->nr_inputs; i++)
		status = status ?: job_read(job, &job->sources[i]);
	profile_conclude(profile);
	if (!status && requests_option(request))
		status = check_requests(profile, profile->name, requests_option(request));
	status = status ?: check_selection(profile) ?: check_methods(profile, request);
	if (status)
		return status;

	profile_sort(profile);
	report.out = job->output.stream;
	report.style = job_style(job);
	if (requests_option(request))
		return print_requests(&report, request);
	if (relatives_option(request)) {
		print_relatives(&report, &request->callers, &request->callees);
		return EXIT_DONE;
	}
	report.event = choose_event(profile);
	if (profile->input == EXPORT_ONE_EVENT)
		say_choice(&report, request->annotate.text ? "--annotate" : format->name);
	if (request->annotate.text)
		return print_annotated(&report, &request->annotate, request->source);
	if (format->notices_aside)
		say_notices(profile);
	format->write(&report);
	return EXIT_DONE;
}
