// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A diff as text: the methods, those that changed most first. */
#include <math.h>
#include <stdlib.h>

#include "lib/text.h"
#include "report/diff/diff.h"
#include "report/print/print.h"
#include "report/print/table.h"
#include "report/profile/calls.h"

#define RED "\033[31m"
#define BLUE "\033[34m"
#define PLAIN "\033[0m"

struct row {
	uint32_t function;
	struct change self;
	struct change total;
};

static struct number spell_scaled(const struct diff *diff, double weight)
{
	return spell_weight(&diff->profile->capture.events[diff->events[AFTER]],
			    round_weight(weight));
}

static struct number spell_ratio(struct change change)
{
	struct number number;

	if (change.weights[BEFORE] && change.weights[AFTER])
		snprintf(number.text, sizeof(number.text), "%+.1f%%",
			 100 * change_of(change) / change.weights[BEFORE]);
	else
		strcpy(number.text, change.weights[AFTER]  ? "new" :
				    change.weights[BEFORE] ? "gone" :
							     "-");
	return number;
}

char *describe_change(const struct diff *diff, struct change change)
{
	return xasprintf("%s -> %s, %s", spell_scaled(diff, change.weights[BEFORE]).text,
			 spell_scaled(diff, change.weights[AFTER]).text, spell_ratio(change).text);
}

char *describe_diff(const struct diff *diff)
{
	char *change = describe_change(diff, diff_total(diff));
	struct text_stream line;

	text_stream_open(&line);
	print_text(line.out, diff->profile->capture.events[diff->events[AFTER]].name);
	fprintf(line.out, ": %s", change);
	if (diff->scaled_to)
		fprintf(line.out, "; before is scaled by %.3g to the same %s", diff->scale,
			diff->scaled_to);
	free(change);
	return text_stream_close(&line);
}

char *describe_diff_loss(const struct diff *diff)
{
	char *before = describe_loss(diff->profile, diff->events[BEFORE]);
	char *after = describe_loss(diff->profile, diff->events[AFTER]);
	char *both = NULL;

	if (before || after)
		both = xasprintf("%s%s%s%s%s", before ? "before " : "", before ?: "",
				 before && after ? "; " : "", after ? "after " : "", after ?: "");
	free(before);
	free(after);
	return both;
}

static int greater_first(double a, double b)
{
	return (fabs(a) < fabs(b)) - (fabs(a) > fabs(b));
}

static int most_changed_first(const void *left, const void *right, void *capture)
{
	const struct row *a = left, *b = right;
	const int order = greater_first(change_of(a->self), change_of(b->self)) ?:
				  greater_first(change_of(a->total), change_of(b->total));

	return order ?: compare_functions(capture, a->function, b->function);
}

static struct row *list_rows(const struct diff *diff, uint32_t *count)
{
	const struct capture *capture = &diff->profile->capture;
	struct row *rows = xzalloc(nr_call_functions(capture) * sizeof(*rows));

	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const double scale = side == BEFORE ? diff->scale : 1;
		struct method *methods =
			methods_of_event(diff->profile, diff->events[side], MERGE_BY_LABEL, count);

		for (const struct method *method = methods; method < methods + *count; method++) {
			struct row *row = &rows[method->function];

			row->function = method->function;
			row->self.weights[side] = method->self * scale;
			row->total.weights[side] = method->total * scale;
		}
		free(methods);
	}
	*count = 0;
	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		if (rows[i].total.weights[BEFORE] || rows[i].total.weights[AFTER])
			rows[(*count)++] = rows[i];
	}
	qsort_r(rows, *count, sizeof(*rows), most_changed_first, (void *)capture);
	return rows;
}

static void print_change(const struct diff *diff, struct change change, bool coloured)
{
	const double amount = change_of(change);
	const bool changed = round_weight(fabs(amount));
	char *text = xasprintf("%s%s",
			       !changed	  ? "" :
			       amount > 0 ? "+" :
					    "-",
			       spell_scaled(diff, fabs(amount)).text);

	coloured &= changed;
	fprintf(diff->out, "%s%11s %8s%s ",
		!coloured  ? "" :
		amount > 0 ? RED :
			     BLUE,
		text, spell_ratio(change).text, coloured ? PLAIN : "");
	free(text);
}

static void print_sides(const struct diff *diff)
{
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const uint32_t event = diff->events[side];

		fprintf(diff->out, "  %-7s ", side == BEFORE ? "before:" : "after:");
		print_text(diff->out, capture_string(diff->names[side]));
		fprintf(diff->out, ", %s long; ",
			spell_time(diff->profile->totals[event].length_ns).text);
		if (diff->requests[side])
			fprintf(diff->out, "%s, %s each; ",
				spell_noun(diff->requests[side], "request").text,
				spell_scaled(diff, (double)diff->profile->totals[event].weight /
							   diff->requests[side])
					.text);
		print_totals(diff->out, diff->profile, event);
	}
}

void diff_text(const struct diff *diff)
{
	const bool coloured = diff->to_terminal && colour_is_wanted();
	char *heading = describe_diff(diff);
	FILE *out = diff->out;
	uint32_t count, shown;
	struct row *rows;

	fprintf(out, "%s\n", heading);
	free(heading);
	print_sides(diff);

	rows = list_rows(diff, &count);
	shown = diff->to_terminal && count > TERMINAL_ROWS ? TERMINAL_ROWS : count;
	if (count)
		fprintf(out, "\n%10s %10s %20s %20s  method\n", "self was", "self is",
			"change in self", "change in total");
	for (const struct row *row = rows; row < rows + shown && !ferror(out); row++) {
		for (enum side side = BEFORE; side < NR_SIDES; side++)
			fprintf(out, "%10s ", spell_scaled(diff, row->self.weights[side]).text);
		print_change(diff, row->self, coloured);
		print_change(diff, row->total, coloured);
		fputc(' ', out);
		print_text(out, call_function(&diff->profile->capture, row->function)->label);
		fputc('\n', out);
	}
	print_rest(out, count, shown);
	free(rows);
}
