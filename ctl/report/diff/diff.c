// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --diff: reads two captures, pairs their events, and settles how to scale them. */
#include <stdlib.h>

#include "lib/format.h"
#include "report/diff/diff.h"
#include "report/heap/heap.h"
#include "report/job/job.h"
#include "report/print/check.h"
#include "report/print/print.h"

static const struct diff_format {
	const char *name;
	void (*write)(const struct diff *diff);
	bool is_graph; /* it shows one event, and has tags */
	void (*write_all)(const struct diff *diffs, uint32_t count); /* with tags and notices */
} formats[] = {
	{ "text", diff_text, .is_graph = false },
	{ "html", .write_all = diff_html },
	{ "svg", diff_svg, .is_graph = true },
	{ "folded", diff_folded, .is_graph = true },
};

static const struct diff_format *choose_format(const struct request *request)
{
	const char *name = format_wanted(request->format, request->output);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	}
	say("a diff has no format '%s'; use text, html, svg or folded", name);
	return NULL;
}

static uint64_t measure(const struct diff *diff, const char *how, enum side side)
{
	const struct event_totals *totals = &diff->profile->totals[diff->events[side]];

	if (!strcmp(how, "requests"))
		return diff->requests[side];
	return !strcmp(how, "length") ? totals->length_ns : totals->weight;
}

static void normalise(struct diff *diff, const char *how)
{
	const uint64_t from = measure(diff, how, BEFORE), to = measure(diff, how, AFTER);
	const bool scaled = strcmp(how, "none") && from && to;

	diff->scale = scaled ? (double)to / from : 1;
	diff->scaled_to = !scaled ? NULL : strcmp(how, "requests") ? how : "number of requests";
}

/* Finds AFTER's namesake of BEFORE's event. Its own events start at @first. */
static bool pair_up(struct diff *diff, uint32_t event, uint32_t first)
{
	const struct capture *capture = &diff->profile->capture;
	struct capture_event *before = &capture->events[event];

	if (is_fate(before))
		return false;
	for (uint32_t other = first; other < capture->nr_events; other++) {
		struct capture_event *after = &capture->events[other];

		if (strcmp(before->name.data, after->name.data) ||
		    (before->unit == CAPTURE_UNIT_NS) != (after->unit == CAPTURE_UNIT_NS))
			continue;
		/* A cohort of --live is shown only on a side where it has objects. */
		if (!profile_shows(diff->profile, event) && !profile_shows(diff->profile, other))
			return false;
		/* --bytes changes the unit only of a side that has samples. */
		if (before->unit == CAPTURE_UNIT_BYTES)
			after->unit = CAPTURE_UNIT_BYTES;
		diff->events[BEFORE] = event;
		diff->events[AFTER] = other;
		return true;
	}
	return false;
}

static void write_notices(FILE *out, const void *profile)
{
	print_notices(out, profile);
}

static int write_pairs(struct diff *diff, struct profile *profile, const struct diff_format *format,
		       const char *how, uint32_t first)
{
	const struct capture *capture = &diff->profile->capture;
	const char *shown = NULL;
	struct diff *all = NULL;
	char *others = NULL;
	uint32_t count = 0;

	for (uint32_t event = 0; event < first; event++) {
		if (!pair_up(diff, event, first))
			continue;
		if (shown && format->is_graph) {
			others = list_append(others, capture->events[event].name.data);
			continue;
		}
		if (shown && format->write)
			fputc('\n', diff->out);
		shown = capture->events[event].name.data;
		normalise(diff, how);
		diff_level_kinds(diff, profile);
		if (format->write)
			format->write(diff);
		else
			array_append(all, count, *diff);
	}
	if (others)
		say("%s shows one event, here %s; for another, use -e with one of: %s",
		    format->name, shown, others);
	free(others);
	if (!shown)
		return complain(
			EXIT_FAILED,
			"%s and %s have no such event in common; record both with the same -e",
			diff->names[BEFORE], diff->names[AFTER]);
	if (all)
		format->write_all(all, count);
	else if (format->is_graph)
		say_notices(diff->profile);
	else
		print_fitted(diff->out, &diff->style, write_notices, diff->profile);
	free(all);
	return EXIT_DONE;
}

static void doubt_count(struct profile *profile, const char *name, uint32_t glimpses, uint32_t seen)
{
	char *text = xasprintf(
		"%s of the %s in %s never waited and met only one tick, so others were too short to be counted, and its cost for each request reads too high; record with a higher -F",
		spell_count(glimpses).text, spell_noun(seen, "request").text, name);

	capture_add_notice(&profile->capture, CAPTURE_NONE, 0, capture_string(text));
	free(text);
}

/* Of the capture that was read last. --focus chooses among their costs, and not among them. */
static int count_requests(struct diff *diff, struct profile *profile, enum side side)
{
	const struct requests *requests = &profile->requests;
	const int status = check_requests(profile, diff->names[side], "--normalise requests");
	uint32_t glimpses = 0;

	for (uint32_t i = 0; i < requests->count; i++) {
		const struct served *served = &requests->list[i];

		diff->requests[side] += served->in_scope;
		glimpses += served->in_scope && timing_is_glimpse(&served->timing);
	}
	if (glimpses)
		doubt_count(profile, diff->names[side], glimpses, diff->requests[side]);
	requests_clear(&profile->requests);
	return status;
}

static int check_counts(const struct diff *diff)
{
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		if (!diff->requests[side])
			return complain(
				EXIT_FAILED,
				"no request of %s is selected, so there is nothing to scale by; select more, or leave out --normalise",
				diff->names[side]);
	}
	return EXIT_DONE;
}

static int diff_captures(struct job *job, const struct diff_format *format, const char *how)
{
	struct profile *profile = &job->profile;
	const bool by_requests = !strcmp(how, "requests");
	struct diff diff = { .profile = profile };
	uint32_t first = 0;
	int status;

	profile->capture.keep_events_apart = true;
	profile->shape.tags = format->is_graph || format->write_all;
	profile->shape.cohorts = format->is_graph;
	profile->shape.hide_callees = !profile->shape.tags;
	if (!format->is_graph && !profile->selection.idle)
		profile->selection.idle = IDLE_APART;
	/* A faster server idles more, and that is no cost of its requests. */
	profile->selection.in_requests = by_requests;
	profile->requests.detail = by_requests ? REQUESTS_TIMES : REQUESTS_NONE;
	status = job_check_tables(job, format->name) ?: job_open_output(job);
	for (enum side side = BEFORE; side < NR_SIDES && !status; side++) {
		first = profile->capture.nr_events;
		profile->length_ns = 0;
		status = job_read(job, &job->sources[side]);
		profile_conclude(profile);
		diff.names[side] = job->sources[side].input->name;
		if (!status && by_requests)
			status = count_requests(&diff, profile, side);
	}
	status = status ?: check_selection(profile);
	if (!status && by_requests)
		status = check_counts(&diff);
	if (status)
		return status;
	diff.out = job->output.stream;
	diff.style = job_style(job);
	profile_sort(profile);
	return write_pairs(&diff, profile, format, how, first);
}

int run_diff(struct job *job)
{
	const struct request *request = job->request;
	/* What survives is a stock and not a flow: twice the time need not leave twice as much. */
	const char *how = request->normalise ?: request->selection.live ? "none" : "length";
	const struct diff_format *format;

	if (is_heap_diff(job))
		return heap_diff(job);
	format = choose_format(request);
	if (!format)
		return EXIT_USAGE;
	if (strcmp(how, "length") && strcmp(how, "total") && strcmp(how, "requests") &&
	    strcmp(how, "none"))
		return complain(EXIT_USAGE, "--normalise '%s': use length, total, requests or none",
				how);
	return diff_captures(job, format, how);
}
