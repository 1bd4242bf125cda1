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

struct table {
	const struct capture *capture;
	const struct capture_event *event;
	uint64_t weight;
	struct method *methods;
	uint32_t count;
	size_t label_columns;
};

static void fit_labels(struct table *table, uint32_t rows)
{
	table->label_columns = strlen("method");
	for (uint32_t i = 0; i < rows; i++)
		widen_for_method(&table->label_columns,
				 call_function(table->capture, table->methods[i].function));
}

static void print_share(FILE *out, const struct table *table, uint64_t weight, bool brief)
{
	fprintf(out, "%6.1f%% ", percent(weight, table->weight));
	if (!brief)
		fprintf(out, "%10s ", spell_weight(table->event, weight).text);
}

static void print_table(FILE *out, struct table *table, uint32_t rows, bool brief)
{
	const char *unit = unit_name(table->event);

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
		print_method(out, call_function(table->capture, table->methods[i].function),
			     table->label_columns);
	}
	if (!brief)
		print_rest(out, table->count, rows);
}

static void print_section(const struct report *report, uint32_t event, uint32_t max_rows,
			  bool brief)
{
	const struct profile *profile = report->profile;
	char *samples = describe_samples(profile, event);
	char *loss = describe_loss(profile, event);
	struct table table = {
		.capture = &profile->capture,
		.event = &profile->capture.events[event],
		.weight = profile->totals[event].weight,
	};

	fprintf(report->out, "%s%s%s\n", samples, loss ? "; " : "", loss ?: "");
	free(samples);
	free(loss);
	if (!profile->totals[event].samples || is_fate(table.event))
		return;

	if (digest_print(report->out, profile, event, max_rows) && brief)
		fputc('\n', report->out);
	table.methods = methods_of_event(profile, event, MERGE_BY_FUNCTION, &table.count);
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

static void print_processes(FILE *out, const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	uint32_t count = 0;

	for (uint32_t i = 0; i < capture->nr_processes; i++) {
		if (selects_pid(&profile->selection, capture->processes[i].pid) &&
		    count++ < MAX_PROCESSES)
			print_process(out, &capture->processes[i]);
	}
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
