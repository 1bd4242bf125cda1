// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * --callers and --callees. Every call in a stack counts, and not only the outermost, so a sample
 * may add to several rows, though to each only once.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "report/export/export.h"
#include "report/print/idle.h"
#include "report/print/methods.h"
#include "report/print/print.h"
#include "report/profile/tour.h"

#define SHARE_COLUMNS 7

struct question {
	const struct report *report;
	const struct pattern *callers, *callees;
};

/* The relatives of the methods that a pattern names, in one event. */
struct family {
	const struct capture *capture;
	bool of_callers;
	const bool *named; /* by function */
	uint64_t total; /* of the samples that have any of those */
	uint64_t alone; /* in which one has no such relative */
	struct sums rows; /* by (function, line) */
};

static bool is_inner_scope(struct capture_text label)
{
	static const char *const starts[] = { "block in ", "block (", "rescue in ", "ensure in " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(label.data, starts[i], strlen(starts[i])))
			return true;
	}
	return false;
}

/* Array#each is no caller of the method whose block it runs, so blocks count only as a last resort. */
static bool *find_named(const struct profile *profile, const struct pattern *pattern)
{
	const struct capture *capture = &profile->capture;
	bool *named = xzalloc(nr_call_functions(capture) * sizeof(*named));
	bool has_method = false;

	for (uint32_t i = 0; i < capture->nr_functions; i++) {
		struct capture_function function = capture->functions[i];
		const char *line = memrchr(function.label.data, '(', function.label.len);

		named[i] = method_matches(&function, pattern);
		if (profile->shape.lines && line && line > function.label.data) {
			function.label.len = line - 1 - function.label.data;
			named[i] |= method_matches(&function, pattern);
		}
		has_method |= named[i] && !is_inner_scope(function.label);
	}
	for (uint32_t i = 0; has_method && i < capture->nr_functions; i++)
		named[i] &= !is_inner_scope(capture->functions[i].label);
	return named;
}

/* A caller has a row for each line that makes the call. */
static uint32_t row_of(struct family *family, const struct tour *tour, const struct stop *stop)
{
	const struct stop *caller = stop->caller == CAPTURE_NONE ? NULL :
								   &tour->stops[stop->caller];

	if (caller && is_group_root(&family->capture->functions[caller->function]))
		caller = NULL;
	if (!family->of_callers) {
		family->alone += family->named[stop->function] ? stop->self : 0;
		return caller && family->named[caller->function] ?
			       sums_index(&family->rows, stop->function, CAPTURE_NONE) :
			       CAPTURE_NONE;
	}
	if (!family->named[stop->function])
		return CAPTURE_NONE;
	family->alone += caller ? 0 : stop->total;
	return caller ? sums_index(&family->rows, caller->function, caller->frame) : CAPTURE_NONE;
}

static void gather(struct family *family, const struct tour *tour)
{
	struct nesting named = {}, rows = {};

	for_each_stop(stop, tour) {
		const uint32_t row = row_of(family, tour, stop);

		if (nesting_enter(&named, stop, family->named[stop->function] ? 0 : CAPTURE_NONE))
			family->total += stop->total;
		if (nesting_enter(&rows, stop, row))
			family->rows.amounts[row].weight += stop->total;
	}
	nesting_free(&named);
	nesting_free(&rows);
	if (family->alone)
		sums_at(&family->rows, family->capture->nr_functions, CAPTURE_NONE)->weight =
			family->alone;
}

static int by_weight(const void *left, const void *right, void *context)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct family *family = context;
	const struct sums *rows = &family->rows;
	const int order = compare(rows->amounts[b].weight, rows->amounts[a].weight) ?:
				  compare_functions(family->capture, rows->keys.pairs[a].first,
						    rows->keys.pairs[b].first);

	return order ?: compare(a, b);
}

static void add_row(struct table *table, const struct method_table *methods,
		    const struct family *family, uint32_t row)
{
	const struct pair key = family->rows.keys.pairs[row];
	const struct capture_function *function = call_function(family->capture, key.first);
	const uint64_t weight = family->rows.amounts[row].weight;

	table_add(table, "%.1f%%", percent(weight, family->total));
	add_share(table, methods, weight);
	if (key.first < family->capture->nr_functions)
		table_take(table, describe_text(function->label));
	else
		table_add(table, "%s", family->of_callers ? "(no caller)" : "(itself)");
	if (key.second != CAPTURE_NONE && function->path.len)
		table_take(table,
			   describe_place(family->capture, &methods->profile->roots, key.second));
	else
		table_take(table, describe_path(methods->profile, function));
}

static void print_rows(const struct method_table *methods, const struct family *family)
{
	const uint32_t count = family->rows.keys.count, shown = MIN(count, methods->style->rows);
	uint32_t *order = xreallocarray(NULL, count, sizeof(*order));
	struct table table = { .style = methods->style };

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_weight, (void *)family);
	table_add_column(&table, (struct table_column){ "of it", .width = SHARE_COLUMNS });
	add_share_columns(&table, methods, "of all", 2);
	table_add_column(&table, (struct table_column){ family->of_callers ? "caller" : "callee",
							.enough = LABEL_COLUMNS });
	add_path_column(&table);
	for (uint32_t i = 0; i < shown; i++)
		add_row(&table, methods, family, order[i]);
	fputc('\n', methods->out);
	table_print(&table, methods->out);
	print_rest(methods->out, count, shown);
	free(order);
}

static void print_family(const struct method_table *methods, const struct tour *tour,
			 const struct pattern *pattern, bool of_callers)
{
	const struct profile *profile = methods->profile;
	bool *named = find_named(profile, pattern);
	struct family family = { &profile->capture, of_callers, .named = named };

	gather(&family, tour);
	fprintf(methods->out, "\n%s of ", of_callers ? "callers" : "callees");
	text_put(methods->out, pattern->text);
	if (family.total) {
		fprintf(methods->out, ", whose total is %s, %.1f%% of all:\n",
			spell_weight(&profile->capture.events[methods->event], family.total).text,
			percent(family.total, profile->totals[methods->event].weight));
		print_rows(methods, &family);
	} else {
		fputs(": no sample that is shown has it\n", methods->out);
	}
	sums_free(&family.rows);
	free(named);
}

static void print_answer(FILE *out, const void *what)
{
	const struct question *question = what;
	const struct profile *profile = question->report->profile;
	struct method_table methods = { out, &question->report->style, .profile = profile };
	bool first = true;

	for (methods.event = 0; methods.event < profile->capture.nr_events; methods.event++) {
		struct tour tour;

		if (!profile_shows(profile, methods.event) ||
		    is_fate(&profile->capture.events[methods.event]))
			continue;
		fputs(first ? "" : "\n", out);
		first = false;
		print_totals(out, profile, methods.event);
		print_idle_total(out, profile, methods.event);
		tour = tour_of(profile, methods.event);
		if (question->callers->text)
			print_family(&methods, &tour, question->callers, true);
		if (question->callees->text)
			print_family(&methods, &tour, question->callees, false);
		free(tour.stops);
	}
	print_notices(out, profile);
}

void print_relatives(const struct report *report, const struct pattern *callers,
		     const struct pattern *callees)
{
	print_fitted(report->out, &report->style, print_answer,
		     &(struct question){ report, callers, callees });
}
