// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The text format and record's summary: each event's hottest methods. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/export/export.h"
#include "report/print/application.h"
#include "report/print/endpoints.h"
#include "report/print/idle.h"
#include "report/print/print.h"
#include "report/profile/digest.h"

#define SUMMARY_ROWS 10
#define COHORT_ROWS 5
/* On a terminal, of each table where another comes first. */
#define SHARED_ROWS 12
#define GROUP_COLUMNS 40
/* -a may follow hundreds, which would bury the table. */
#define MAX_PROCESSES 8
/* Of a container's id, what docker ps shows. */
#define SHORT_ID 12U

/* The samples that have one value of each field of --group-by. */
struct group_row {
	const char *values;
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

/*
 * Moves the weight of each stack out to the innermost frame that --group-by gave it. The rows point
 * into @texts. Two deployments have a frame each for a file, and those share a row.
 */
static struct group_row *list_groups(const struct profile *profile, uint32_t event,
				     struct string_table *texts)
{
	const struct capture *capture = &profile->capture;
	const struct sums *sums = &profile->samples;
	uint64_t *weights = xzalloc(capture->nodes.count * sizeof(*weights));
	struct group_row *rows = NULL;
	uint32_t count = 0, row;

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
			row = intern_text(texts, text_stream_close(&values));
			free(values.text);
			if (row == count)
				array_append(rows, count, (struct group_row){});
			rows[row].values = texts->strings[row];
			rows[row].weight += weights[node];
		}
	}
	free(weights);
	return rows;
}

static void print_groups(const struct method_table *methods)
{
	const struct profile *profile = methods->profile;
	struct string_table texts = {};
	struct group_row *rows = list_groups(profile, methods->event, &texts);
	const uint32_t shown = MIN(texts.count, methods->style->rows);
	struct table table = { .style = methods->style };

	if (!texts.count)
		return;
	qsort(rows, texts.count, sizeof(*rows), by_weight);
	add_share_columns(&table, methods, "share", 0);
	table_add_column(&table, (struct table_column){ "group", .enough = GROUP_COLUMNS });
	for (uint32_t i = 0; i < shown; i++) {
		add_share(&table, methods, rows[i].weight);
		table_add(&table, "%s", rows[i].values);
	}
	fputc('\n', methods->out);
	table_print(&table, methods->out);
	print_rest(methods->out, texts.count, shown);
	string_table_free(&texts);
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

static void print_ranked(struct method_table *table, struct method *methods)
{
	const uint32_t count = table->count;

	if (table->style->sort == SORT_TOTAL)
		methods_sort_by_total(&table->profile->capture, methods, count);
	table->count = MIN(count, table->style->rows);
	print_methods(table);
	if (!table->brief)
		print_rest(table->out, count, table->count);
}

static void print_section(const struct report *report, uint32_t event, struct style style,
			  bool brief)
{
	const struct profile *profile = report->profile;
	struct method_table table = { report->out, &style, profile, event, .brief = brief };
	bool has_digest = false;
	struct method *methods;

	print_totals(report->out, profile, event);
	if (!profile->totals[event].samples || is_fate(&profile->capture.events[event])) {
		print_idle(report->out, profile, event, &style);
		return;
	}
	methods = methods_of_event(profile, event, &table.count);
	table.methods = methods;
	table.count = drop_groups(&profile->capture, methods, table.count);
	if (profile->shape.nr_group_by) {
		print_groups(&table);
		style.rows = style_rows(&style, SHARED_ROWS);
	}
	if (profile->selection.gvl_waits)
		fputs("\nWhere the threads waited for those:\n", report->out);
	else
		has_digest = digest_print(report->out, profile, event, style.rows);
	if (print_idle(report->out, profile, event, &style) || has_digest || !brief)
		fputc('\n', report->out);

	if (profile->shape.app) {
		print_application(&table);
	} else if (!profile->shape.nr_group_by && is_mostly_in_gems(profile, event)) {
		style.rows = style_rows(&style, SHARED_ROWS);
		fputs("Most of this is in gems. By the code of yours that led there, as --app shows it:\n\n",
		      report->out);
		print_application(&table);
		fputs("\nBy method, gems included:\n\n", report->out);
	}
	if (!profile->shape.app)
		print_ranked(&table, methods);
	free(methods);
}

static void print_events(const struct report *report, bool brief)
{
	bool first = true;

	if (!report->profile->capture.nr_events)
		fputs("no samples\n", report->out);
	for (uint32_t event = 0; event < report->profile->capture.nr_events; event++) {
		struct style style = report->style;

		if (!profile_shows(report->profile, event))
			continue;
		if (!first)
			fputc('\n', report->out);
		first = false;
		if (brief)
			style.rows = SUMMARY_ROWS;
		/* On a terminal, the other cohorts of --live must not push the survivors far away. */
		if (report->profile->cohorts[event].cohort)
			style.rows = style_rows(&style, COHORT_ROWS);
		print_section(report, event, style, brief);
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

static void print_whole(FILE *out, const void *what)
{
	struct report report = *(const struct report *)what;
	const struct profile *profile = report.profile;

	report.out = out;
	print_processes(out, profile);
	if (profile->requests.nr_selected && shows_wall(profile)) {
		print_endpoints(out, profile, &report.style, true);
		fputs("note: --slowest 3 explains the slowest requests\n\n", out);
	}
	print_events(&report, false);
	if (profile->capture.has_contexts && profile->requests.detail &&
	    !profile->requests.has_wall)
		fputs("\nnote: --group-by request splits this by request; for their durations, record all of -e wall\n",
		      out);
}

void export_text(const struct report *report)
{
	print_fitted(report->out, &report->style, print_whole, report);
}

static void print_summary(FILE *out, const void *what)
{
	struct report report = *(const struct report *)what;

	report.out = out;
	print_events(&report, true);
}

void export_summary(const struct report *report)
{
	print_fitted(report->out, &report->style, print_summary, report);
}
