// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The usual mode: reads all captures, then writes one format. */
#include <stdlib.h>

#include "report/export/export.h"
#include "report/job/job.h"
#include "report/print/check.h"
#include "report/print/print.h"

/* NULL if --format names none. */
static const struct exporter *choose_format(const struct request *request)
{
	static const struct exporter summary = { "summary", EXPORT_DIGESTS,
						 .write = export_summary };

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

int run_dump(struct job *job)
{
	const struct request *request = job->request;
	const struct exporter *format = choose_format(request);
	struct profile *profile = &job->profile;
	struct report report = { .profile = profile };
	int status;

	if (!format)
		return refuse_format(request->format);
	if (request->annotate && (strcmp(format->name, "text") || request->shape.lines))
		return complain(EXIT_USAGE, "--annotate writes text, by line; leave out %s",
				request->shape.lines ? "--lines" :
				request->format	     ? "-f" :
						       "-o's extension");
	profile->input = request->annotate ? EXPORT_ONE_EVENT : format->input;
	profile->shape.tags = format->tags;
	profile->shape.cohorts = format->cohorts;
	profile->shape.vm_frames |= format->vm_frames;

	status = job_open_output(job);
	if (!status && format->binary && isatty(job->output.fd))
		return complain(EXIT_USAGE, "%s is not for a terminal; use: -o profile%s",
				format->name, format_extension(format->name));
	for (uint32_t i = 0; i < request->nr_inputs; i++)
		status = status ?: job_read(job, &job->sources[i]);
	profile_conclude(profile);
	status = status ?: check_selection(profile);
	if (!status && request->annotate)
		status = check_method(profile, request->annotate);
	if (status)
		return status;

	profile_sort(profile);
	report.out = job->output.stream;
	report.to_terminal = isatty(job->output.fd);
	report.event = choose_event(profile);
	if (profile->input == EXPORT_ONE_EVENT)
		say_choice(&report, request->annotate ? "--annotate" : format->name);
	if (request->annotate)
		return print_annotated(&report, request->annotate, request->source);
	if (format->notices_aside)
		say_notices(profile);
	format->write(&report);
	return EXIT_DONE;
}
