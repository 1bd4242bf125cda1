// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The text format and record's summary: each event's hottest methods. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/export/export.h"
#include "report/print/endpoints.h"
#include "report/print/print.h"
#include "report/print/table.h"
#include "report/profile/calls.h"
#include "report/profile/digest.h"

#define SUMMARY_ROWS 10
#define COHORT_ROWS 5
#define REQUEST_ROWS 5
/* -a may follow hundreds, which would bury the table. */
#define MAX_PROCESSES 8
/* Of a container's id, what docker ps shows. */
#define SHORT_ID 12U

/* The samples that have one value of each field of --group-by. */
struct group_row {
	char *values;
	uint64_t weight;
};

static int by_weight(const void *left, const void *right)
{
	const struct group_row *a = left, *b = right;

	return compare(b->weight, a->weight) ?: strcmp(a->values, b->values);
}

static void print_values(FILE *out, const struct capture *capture, uint32_t node)
{
	const struct pair inner = capture->nodes.pairs[node];

	if (inner.first != CAPTURE_ROOT) {
		print_values(out, capture, inner.first);
		fputc(' ', out);
	}
	print_text(out, capture_function_of(capture, inner.second)->label);
}

/* Moves the weight of each stack out to the innermost frame that --group-by gave it. */
static struct group_row *list_groups(const struct profile *profile, uint32_t event, uint32_t *count)
{
	const struct capture *capture = &profile->capture;
	const struct sums *sums = &profile->samples;
	uint64_t *weights = xzalloc(capture->nodes.count * sizeof(*weights));
	struct group_row *rows = NULL;

	for (uint32_t i = 0; i < sums->keys.count; i++) {
		if (sums->keys.pairs[i].first == event)
			weights[sums->keys.pairs[i].second] = sums->amounts[i].weight;
	}
	for (uint32_t node = capture->nodes.count - 1; node != CAPTURE_ROOT; node--) {
		const struct pair inner = capture->nodes.pairs[node];
		struct text_stream values;

		if (!is_group_root(capture_function_of(capture, inner.second))) {
			weights[inner.first] += weights[node];
		} else if (weights[node]) {
			text_stream_open(&values);
			print_values(values.out, capture, node);
			array_append(
				rows, *count,
				((struct group_row){ text_stream_close(&values), weights[node] }));
		}
	}
	free(weights);
	return rows;
}

static void print_groups(const struct method_table *table, const struct profile *profile,
			 uint32_t event, uint32_t max_rows)
{
	uint32_t count = 0;
	struct group_row *rows = list_groups(profile, event, &count);

	if (!count)
		return;
	qsort(rows, count, sizeof(*rows), by_weight);
	fprintf(table->out, "\n%7s %10s  group\n", "share", unit_name(table->event));
	for (uint32_t i = 0; i < count; i++) {
		if (i < max_rows)
			fprintf(table->out, "%6.1f%% %10s  %s\n",
				percent(rows[i].weight, table->weight),
				spell_weight(table->event, rows[i].weight).text, rows[i].values);
		free(rows[i].values);
	}
	print_rest(table->out, count, max_rows);
	free(rows);
}

/* The frames of --group-by have a table of their own. Returns how many methods are left. */
static uint32_t drop_groups(const struct capture *capture, struct method *methods, uint32_t count)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (!is_group_root(call_function(capture, methods[i].function)))
			methods[kept++] = methods[i];
	}
	return kept;
}

static void print_section(const struct report *report, uint32_t event, uint32_t max_rows,
			  bool brief)
{
	const struct profile *profile = report->profile;
	struct method_table table = {
		.out = report->out,
		.capture = &profile->capture,
		.event = &profile->capture.events[event],
		.weight = profile->totals[event].weight,
		.brief = brief,
	};
	struct method *methods;
	uint32_t count;

	print_totals(report->out, profile, event);
	if (!profile->totals[event].samples || is_fate(table.event))
		return;
	methods = methods_of_event(profile, event, MERGE_BY_FUNCTION, &count);
	count = drop_groups(table.capture, methods, count);
	if (profile->shape.nr_group_by)
		print_groups(&table, profile, event, max_rows);
	if (digest_print(report->out, profile, event, max_rows) || !brief)
		fputc('\n', report->out);

	table.methods = methods;
	table.count = MIN(count, max_rows);
	print_methods(&table);
	if (!brief)
		print_rest(report->out, count, table.count);
	free(methods);
}

static void print_events(const struct report *report, uint32_t max_rows, bool brief)
{
	bool first = true;

	if (!report->profile->capture.nr_events)
		fputs("no samples\n", report->out);
	for (uint32_t event = 0; event < report->profile->capture.nr_events; event++) {
		if (!profile_shows(report->profile, event))
			continue;
		if (!first)
			fputc('\n', report->out);
		first = false;
		/* On a terminal, the other cohorts of --live must not push the survivors far away. */
		if (report->profile->cohorts[event].cohort && report->to_terminal)
			print_section(report, event, COHORT_ROWS, brief);
		else
			print_section(report, event, max_rows, brief);
	}
	print_notices(report->out, report->profile);
}

static void print_process(FILE *out, const struct capture_process *process)
{
	fprintf(out, "pid %u", process->pid);
	if (process->container.len) {
		fputs(", container ", out);
		print_text(out, (struct capture_text){ process->container.data,
						       MIN(process->container.len, SHORT_ID) });
	}
	if (process->ruby_version.len) {
		fputs(", Ruby ", out);
		print_text(out, process->ruby_version);
	}
	if (process->command.len) {
		fputs(": ", out);
		print_text(out, process->command);
	}
	fputc('\n', out);
}

/* Each line comes once, though every interval of a session describes its processes anew. */
static void print_processes(FILE *out, const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	struct string_table seen = {};
	uint32_t count = 0;

	for (uint32_t i = 0; i < capture->nr_processes; i++) {
		struct text_stream line;

		if (!selects_pid(&profile->selection, capture->processes[i].pid))
			continue;
		text_stream_open(&line);
		print_process(line.out, &capture->processes[i]);
		text_stream_close(&line);
		if (intern_string(&seen, line.text, line.len) == count && count++ < MAX_PROCESSES)
			fputs(line.text, out);
		free(line.text);
	}
	string_table_free(&seen);
	if (count > MAX_PROCESSES)
		fprintf(out, "and %u more\n", count - MAX_PROCESSES);
	if (count)
		fputc('\n', out);
}

static bool shows_wall(const struct profile *profile)
{
	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (capture_event_is(&profile->capture.events[event], "wall") &&
		    profile_shows(profile, event))
			return true;
	}
	return false;
}

void export_text(const struct report *report)
{
	const struct profile *profile = report->profile;

	print_processes(report->out, profile);
	if (profile->requests.nr_selected && shows_wall(profile)) {
		print_endpoints(report->out, profile, REQUEST_ROWS, "--requests lists them");
		fputs("note: --slowest 3 explains the slowest requests\n\n", report->out);
	}
	print_events(report, report->to_terminal ? TERMINAL_ROWS : UINT32_MAX, false);
	if (profile->capture.has_contexts && !profile->requests.has_wall)
		fputs("\nnote: --group-by request splits this by request; for their durations, record all of -e wall\n",
		      report->out);
}

void export_summary(const struct report *report)
{
	print_events(report, SUMMARY_ROWS, true);
}
