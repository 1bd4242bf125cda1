// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The text format and record's summary: each event's hottest methods. */
#include <stdlib.h>
#include <wchar.h>

#include "report/calls.h"
#include "report/export.h"
#include "report/print.h"
#include "util/text.h"

#define SUMMARY_ROWS 10
/* More would scroll the hottest off the screen. A file or a pipe gets them all. */
#define TERMINAL_ROWS 30
/* A longer label pushes its own path to the right, and not everyone's. */
#define MAX_LABEL_COLUMNS 48
/* -a may follow hundreds, which would bury the table. */
#define MAX_PROCESSES 8

struct method {
	uint32_t function;
	uint32_t active; /* its calls on the path to the current one */
	uint64_t self;
	uint64_t total;
};

struct table {
	const struct capture *capture;
	const struct capture_event *event;
	uint64_t samples;
	struct method *methods;
	uint32_t count;
	size_t label_columns;
};

/* Only a method's outermost call adds to its total, so recursion counts once. */
static void add_calls(struct method *methods, const struct call *calls, uint32_t count)
{
	uint32_t *path = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*path));
	uint32_t depth = 0;

	for (const struct call *call = calls; call < calls + count; call++) {
		struct method *method = &methods[call->function];

		while (depth > call->depth)
			methods[path[--depth]].active--;
		path[depth++] = call->function;

		method->function = call->function;
		method->self += call->self;
		if (!method->active++)
			method->total += call->total;
	}
	free(path);
}

static int hottest_first(const void *left, const void *right, void *capture)
{
	const struct method *a = left, *b = right;
	const int order = compare(b->self, a->self) ?: compare(b->total, a->total);

	return order ?: compare_functions(capture, a->function, b->function);
}

static void fill_table(struct table *table, const struct profile *profile, uint32_t event)
{
	const uint32_t nr_functions = nr_call_functions(table->capture);
	struct call *calls;
	uint32_t nr_calls;

	table->methods = xzalloc(nr_functions * sizeof(*table->methods));
	calls = calls_of_event(profile, event, MERGE_BY_FUNCTION, &nr_calls);
	add_calls(table->methods, calls, nr_calls);
	free(calls);

	for (uint32_t i = 0; i < nr_functions; i++) {
		if (table->methods[i].total)
			table->methods[table->count++] = table->methods[i];
	}
	qsort_r(table->methods, table->count, sizeof(*table->methods), hottest_first,
		(void *)table->capture);
}

static size_t columns_of(struct capture_text label)
{
	char *text = text_for_terminal(label.data, label.len);
	const size_t len = strlen(text);
	size_t columns = 0;

	for (size_t at = 0; at < len;) {
		uint32_t character;
		int width;

		at += text_decode(text + at, len - at, &character);
		width = wcwidth(character);
		columns += width < 0 ? 1 : width;
	}
	free(text);
	return columns;
}

static void fit_labels(struct table *table, uint32_t rows)
{
	table->label_columns = strlen("method");
	for (uint32_t i = 0; i < rows; i++) {
		const uint32_t function = table->methods[i].function;
		const size_t columns = columns_of(call_function(table->capture, function)->label);

		if (columns > table->label_columns && columns <= MAX_LABEL_COLUMNS)
			table->label_columns = columns;
	}
}

static void print_method(FILE *out, const struct table *table, const struct method *method)
{
	const struct capture_function *function = call_function(table->capture, method->function);
	const size_t columns = columns_of(function->label);
	const int padding = columns < table->label_columns ? table->label_columns - columns : 0;

	print_text(out, function->label);
	if (function->path.len) {
		fprintf(out, "%*s  ", padding, "");
		print_text(out, function->path);
	} else if (function->kind != CAPTURE_UNKNOWN && function->kind != CAPTURE_GC) {
		fprintf(out, "%*s  [%s]", padding, "", capture_kind_name(function->kind));
	}
	fputc('\n', out);
}

static void print_share(FILE *out, const struct table *table, uint64_t samples, bool brief)
{
	fprintf(out, "%6.1f%% ", percent(samples, table->samples));
	if (!brief)
		fprintf(out, "%10s ", spell_weight(table->event, samples).text);
}

static void print_table(FILE *out, struct table *table, uint32_t rows, bool brief)
{
	const char *unit = table->event->unit == CAPTURE_UNIT_NS ? "time" : "count";

	fit_labels(table, rows);
	if (brief)
		fprintf(out, "%7s %7s ", "self", "total");
	else
		fprintf(out, "\n%7s %10s %7s %10s ", "self", unit, "total", unit);
	fprintf(out, " %-*s  path\n", (int)table->label_columns, "method");

	for (uint32_t i = 0; i < rows && !ferror(out); i++) {
		print_share(out, table, table->methods[i].self, brief);
		print_share(out, table, table->methods[i].total, brief);
		fputc(' ', out);
		print_method(out, table, &table->methods[i]);
	}
	if (!brief && rows < table->count)
		fprintf(out, "and %s more; a pipe or -o FILE gets them all\n",
			spell_count(table->count - rows).text);
}

static void print_event(const struct report *report, uint32_t event, uint32_t max_rows, bool brief)
{
	const struct profile *profile = report->profile;
	char *samples = describe_samples(profile, event);
	char *loss = describe_loss(profile, event);
	struct table table = {
		.capture = &profile->capture,
		.event = &profile->capture.events[event],
		.samples = profile->totals[event].samples,
	};

	fprintf(report->out, "%s%s%s\n", samples, loss ? "; " : "", loss ?: "");
	free(samples);
	free(loss);
	if (!table.samples)
		return;

	fill_table(&table, profile, event);
	print_table(report->out, &table, table.count < max_rows ? table.count : max_rows, brief);
	free(table.methods);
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
		print_event(report, event, max_rows, brief);
	}
}

static void print_processes(FILE *out, const struct capture *capture)
{
	for (uint32_t i = 0; i < capture->nr_processes && i < MAX_PROCESSES; i++) {
		const struct capture_process *process = &capture->processes[i];

		fprintf(out, "pid %u", process->pid);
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
	if (capture->nr_processes > MAX_PROCESSES)
		fprintf(out, "and %u more\n", capture->nr_processes - MAX_PROCESSES);
	if (capture->nr_processes)
		fputc('\n', out);
}

void export_text(const struct report *report)
{
	print_processes(report->out, &report->profile->capture);
	print_events(report, report->to_terminal ? TERMINAL_ROWS : UINT32_MAX, false);
}

void export_summary(const struct report *report)
{
	print_events(report, SUMMARY_ROWS, true);
}
