// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The text format and record's summary: each event's hottest methods. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/digest.h"
#include "report/export.h"
#include "report/methods.h"
#include "report/notices.h"
#include "report/print.h"
#include "report/table.h"

#define SUMMARY_ROWS 10
/* -a may follow hundreds, which would bury the table. */
#define MAX_PROCESSES 8
/* Of a container's id, what docker ps shows. */
#define SHORT_ID 12U

static int by_total(const void *left, const void *right, void *capture)
{
	const struct method *a = left, *b = right;

	return compare(b->total, a->total) ?: compare_functions(capture, a->function, b->function);
}

/* The frames of --group-by have no self, so would come last: they get a table of their own. */
static void print_groups(const struct method_table *table, struct method *methods, uint32_t *count,
			 uint32_t max_rows)
{
	struct method *groups = xreallocarray(NULL, *count + 1, sizeof(*groups));
	uint32_t nr_groups = 0, kept = 0;

	for (uint32_t i = 0; i < *count; i++) {
		if (is_group_root(call_function(table->capture, methods[i].function)))
			groups[nr_groups++] = methods[i];
		else
			methods[kept++] = methods[i];
	}
	*count = kept;
	qsort_r(groups, nr_groups, sizeof(*groups), by_total, (void *)table->capture);

	if (nr_groups)
		fprintf(table->out, "\n%7s %10s  group\n", "share", unit_name(table->event));
	for (uint32_t i = 0; i < nr_groups && i < max_rows; i++) {
		fprintf(table->out, "%6.1f%% %10s  ", percent(groups[i].total, table->weight),
			spell_weight(table->event, groups[i].total).text);
		print_text(table->out, call_function(table->capture, groups[i].function)->label);
		fputc('\n', table->out);
	}
	print_rest(table->out, nr_groups, max_rows);
	free(groups);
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
	print_groups(&table, methods, &count, max_rows);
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

void export_text(const struct report *report)
{
	print_processes(report->out, report->profile);
	print_events(report, report->to_terminal ? TERMINAL_ROWS : UINT32_MAX, false);
}

void export_summary(const struct report *report)
{
	print_events(report, SUMMARY_ROWS, true);
}
