// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums each stack under its innermost frame of the application's, by what that calls and by line. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/print/application.h"
#include "report/print/print.h"

/* The second is named if it has this share of the row. */
#define MAX_CALLEES 2
#define MIN_CALLEE_PERCENT 10
/* From here on, a share would read 100%. */
#define WHOLE_PERCENT 99.5
#define METHOD_COLUMNS 30
#define CALLEES_COLUMNS 26

struct callee {
	uint32_t name; /* CAPTURE_NONE for the method itself */
	uint64_t weight;
};

struct row {
	uint32_t function; /* that of no frames, for the stacks that lack the application */
	uint32_t frame; /* that has most of @self */
	uint64_t self, total, at_frame;
	struct callee callees[MAX_CALLEES]; /* the heaviest first */
};

struct charges {
	const struct capture *capture;
	struct row *rows; /* by function */
	struct string_table names; /* of gems, and of other methods that are called */
	struct sums by_callee; /* (function, name) */
	struct sums by_frame; /* (function, frame) */
};

static bool has_gems(const struct capture *capture)
{
	for (uint32_t i = 0; i < capture->nr_functions; i++) {
		if (gem_of_code(&capture->functions[i]).data)
			return true;
	}
	return false;
}

bool is_mostly_in_gems(const struct profile *profile, uint32_t event)
{
	const struct capture *capture = &profile->capture;
	const struct sums *sums = &profile->samples;
	struct blames blames = {};
	bool has_application = false;
	uint64_t in_gems = 0;

	if (!has_gems(capture))
		return false;
	for (uint32_t i = 0; i < sums->keys.count; i++) {
		struct blame blame;

		if (sums->keys.pairs[i].first != event)
			continue;
		blame = blame_of(&blames, capture, sums->keys.pairs[i].second);
		if (blame.callee == CAPTURE_NONE ||
		    realm_at(&blames, capture, blame.callee) != REALM_GEM)
			continue;
		in_gems += sums->amounts[i].weight;
		has_application |= blame.application != CAPTURE_ROOT;
	}
	blames_free(&blames);
	return has_application && in_gems > profile->totals[event].weight / 2;
}

static void charge(struct charges *charges, struct blame blame, uint64_t weight)
{
	const struct capture *capture = charges->capture;
	uint32_t function = capture->nr_functions, name = CAPTURE_NONE;

	if (blame.application != CAPTURE_ROOT) {
		const uint32_t frame = capture->nodes.pairs[blame.application].second;

		function = capture->frames[frame].function;
		sums_at(&charges->by_frame, function, frame)->weight += weight;
	}
	if (blame.callee != CAPTURE_NONE) {
		const struct capture_function *callee = capture_function_of(capture, blame.callee);
		const struct capture_text gem = gem_of_code(callee);
		const struct capture_text text = gem.data ? gem : callee->label;

		name = intern_string(&charges->names, text.data, text.len);
	}
	charges->rows[function].self += weight;
	sums_at(&charges->by_callee, function, name)->weight += weight;
}

static void rank_callee(struct row *row, struct callee callee)
{
	for (struct callee *place = row->callees; place < row->callees + MAX_CALLEES; place++) {
		const struct callee displaced = *place;

		if (callee.weight <= displaced.weight)
			continue;
		*place = callee;
		callee = displaced;
	}
}

static void charge_all(struct charges *charges, const struct profile *profile, uint32_t event)
{
	const struct sums *sums = &profile->samples;
	struct blames blames = {};

	for (uint32_t i = 0; i < sums->keys.count; i++) {
		if (sums->keys.pairs[i].first == event)
			charge(charges,
			       blame_of(&blames, charges->capture, sums->keys.pairs[i].second),
			       sums->amounts[i].weight);
	}
	blames_free(&blames);
	for (uint32_t i = 0; i < charges->by_callee.keys.count; i++) {
		const struct pair key = charges->by_callee.keys.pairs[i];

		rank_callee(&charges->rows[key.first],
			    (struct callee){ key.second, charges->by_callee.amounts[i].weight });
	}
	for (uint32_t i = 0; i < charges->by_frame.keys.count; i++) {
		const struct pair key = charges->by_frame.keys.pairs[i];
		struct row *row = &charges->rows[key.first];

		if (charges->by_frame.amounts[i].weight > row->at_frame) {
			row->at_frame = charges->by_frame.amounts[i].weight;
			row->frame = key.second;
		}
	}
}

static int by_rank(const void *left, const void *right, void *context)
{
	const struct method_table *methods = context;
	const struct row *a = left, *b = right;
	const int by_self = compare(b->self, a->self), by_total = compare(b->total, a->total);
	const int order = methods->style->sort == SORT_TOTAL ? by_total ?: by_self :
			  by_self			     ?:
							       by_total;

	return order ?: compare_functions(&methods->profile->capture, a->function, b->function);
}

/* Moves the rows that have weight to the front, in order, and counts them. */
static uint32_t rank(struct row *rows, const struct method_table *methods)
{
	const struct capture *capture = &methods->profile->capture;
	uint32_t count = 0;

	for (uint32_t i = 0; i < methods->count; i++) {
		const struct method *method = &methods->methods[i];

		if (is_application(call_function(capture, method->function)))
			rows[method->function].total = method->total;
	}
	rows[capture->nr_functions].total = rows[capture->nr_functions].self;
	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		rows[i].function = i;
		if (rows[i].total)
			rows[count++] = rows[i];
	}
	qsort_r(rows, count, sizeof(*rows), by_rank, (void *)methods);
	return count;
}

static char *describe_callees(const struct charges *charges, const struct row *row)
{
	const bool has_code = row->function < charges->capture->nr_functions;
	struct text_stream list;

	text_stream_open(&list);
	for (uint32_t i = 0; i < MAX_CALLEES && row->callees[i].weight; i++) {
		const struct callee *callee = &row->callees[i];
		const double share = percent(callee->weight, row->self);

		if (i && share < MIN_CALLEE_PERCENT)
			break;
		fputs(i ? ", " : "", list.out);
		if (share < WHOLE_PERCENT)
			fprintf(list.out, "%.0f%% ", share);
		if (callee->name != CAPTURE_NONE)
			text_put(list.out, charges->names.strings[callee->name]);
		else
			fputs(has_code ? "itself" : NO_FRAMES, list.out);
	}
	return text_stream_close(&list);
}

static void add_row(struct table *table, const struct method_table *methods,
		    const struct charges *charges, const struct row *row)
{
	const struct profile *profile = methods->profile;
	const struct capture_function *function = call_function(charges->capture, row->function);

	add_share(table, methods, row->self);
	add_share(table, methods, row->total);
	table_take(table, is_application(function) ? describe_text(function->label) :
						     xstrdup(NO_APPLICATION));
	table_take(table, describe_callees(charges, row));
	table_take(table, row->at_frame ?
				  describe_place(charges->capture, &profile->roots, row->frame) :
				  describe_path(profile, function));
}

void print_application(const struct method_table *methods)
{
	const struct capture *capture = &methods->profile->capture;
	struct row *rows = xzalloc(nr_call_functions(capture) * sizeof(*rows));
	struct charges charges = { .capture = capture, .rows = rows };
	struct table table = { .style = methods->style };
	uint32_t count, shown;

	charge_all(&charges, methods->profile, methods->event);
	count = rank(rows, methods);
	shown = MIN(count, methods->style->rows);
	add_share_columns(&table, methods, "self", 2);
	add_share_columns(&table, methods, "total", 3);
	table_add_column(&table, (struct table_column){ "method", .enough = METHOD_COLUMNS });
	table_add_column(&table, (struct table_column){ "spent in", .enough = CALLEES_COLUMNS,
							.is_list = true });
	add_path_column(&table);
	for (uint32_t i = 0; i < shown; i++)
		add_row(&table, methods, &charges, &rows[i]);
	table_print(&table, methods->out);
	if (!methods->brief)
		print_rest(methods->out, count, shown);

	string_table_free(&charges.names);
	sums_free(&charges.by_callee);
	sums_free(&charges.by_frame);
	free(rows);
}
