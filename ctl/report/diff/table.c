// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A diff as text: the methods, those that changed most first. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/text.h"
#include "report/diff/rank.h"
#include "report/print/methods.h"
#include "report/print/print.h"

#define WEIGHT_COLUMNS 10
/* A weight, a ratio and a mark. */
#define CHANGE_COLUMNS 21
#define METHOD_COLUMNS 34
/* On a terminal, of the rows after those that explain the change. */
#define NOISE_ROWS 5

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

static void add_change(struct table *table, const struct diff *diff, struct change change,
		       bool is_noise)
{
	const double amount = change_of(change);
	const bool changed = round_weight(fabs(amount));
	const char *sign = amount > 0 ? "+" : "-";

	table_add(table, "%s%s %8s%s", changed ? sign : "", spell_scaled(diff, fabs(amount)).text,
		  spell_ratio(change).text, changed && is_noise ? "~" : " ");
	if (changed && !is_noise)
		table_set_ink(table, amount > 0 ? INK_RED : INK_BLUE);
}

static void print_sides(const struct diff *diff)
{
	const uint64_t idle[] = { diff->profile->totals[diff->events[BEFORE]].idle.weight,
				  diff->profile->totals[diff->events[AFTER]].idle.weight };

	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const uint32_t event = diff->events[side];

		/* What starts with a space is a row, which a narrow terminal would cut. */
		fprintf(diff->out, "%s%-7s ", diff->style.columns ? "" : "  ",
			side == BEFORE ? "before:" : "after:");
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
	if (idle[BEFORE] || idle[AFTER])
		fprintf(diff->out,
			"idle: %s before and %s after are left out; --idle counts them\n",
			spell_scaled(diff, idle[BEFORE]).text,
			spell_scaled(diff, idle[AFTER]).text);
}

static void print_rows(const struct diff *diff, const struct changed_method *methods,
		       uint32_t count)
{
	static const struct table_column columns[] = {
		{ "self was", WEIGHT_COLUMNS, .spare = 2 },
		{ "self is", WEIGHT_COLUMNS, .spare = 1 },
		{ "change in self ", .width = CHANGE_COLUMNS },
		{ "change in total ", .width = CHANGE_COLUMNS },
		{ "method", .enough = METHOD_COLUMNS },
	};
	const struct capture *capture = &diff->profile->capture;
	struct table table = { .style = &diff->style };

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&table, columns[i]);
	for (const struct changed_method *method = methods; method < methods + count; method++) {
		for (enum side side = BEFORE; side < NR_SIDES; side++)
			table_add(&table, "%s",
				  spell_scaled(diff, method->self.weights[side]).text);
		add_change(&table, diff, method->self, method->self_is_noise);
		add_change(&table, diff, method->total, method->total_is_noise);
		table_take(&table, describe_text(call_function(capture, method->function)->label));
	}
	table_print(&table, diff->out);
}

static void print_verdict(FILE *out, const uint32_t *counts)
{
	if (counts[STANDING_CAUSE] + counts[STANDING_RELAY])
		fprintf(out, "\n%s changed by more than sampling noise",
			spell_noun(counts[STANDING_CAUSE] + counts[STANDING_RELAY], "method").text);
	else
		fputs("\nno method changed by more than sampling noise", out);
	if (counts[STANDING_RELAY])
		fprintf(out, ", the last %s of them only by what they call",
			spell_count(counts[STANDING_RELAY]).text);
	fputs("; ~ marks noise\n\n", out);
}

static void print_diff(FILE *out, const void *what)
{
	struct diff diff = *(const struct diff *)what;
	char *heading = describe_diff(&diff);
	uint32_t counts[NR_STANDINGS] = {}, count, shown;
	struct changed_method *methods = diff_rank(&diff, &count);

	diff.out = out;
	fprintf(out, "%s\n", heading);
	free(heading);
	print_sides(&diff);

	for (uint32_t i = 0; i < count; i++)
		counts[methods[i].standing]++;
	shown = MIN(count, style_rows(&diff.style, counts[STANDING_CAUSE] + NOISE_ROWS));
	if (count) {
		print_verdict(out, counts);
		print_rows(&diff, methods, shown);
	}
	print_rest(out, count, shown);
	free(methods);
}

void diff_text(const struct diff *diff)
{
	print_fitted(diff->out, &diff->style, print_diff, diff);
}
