// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the idle methods, so that a reader can check the verdict. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/print/idle.h"
#include "report/print/methods.h"
#include "report/print/print.h"

#define IDLE_ROWS 3U
#define TIME_COLUMNS 12

static int by_self(const void *left, const void *right)
{
	const struct method *a = left, *b = right;

	return compare(b->self, a->self) ?: compare(a->function, b->function);
}

/* By the innermost method that is written in Ruby: Kernel#sleep would say nothing. */
static struct method *list_methods(const struct profile *profile, uint32_t event, uint32_t *count)
{
	const struct capture *capture = &profile->capture;
	struct method *methods = xzalloc(nr_call_functions(capture) * sizeof(*methods));
	const struct sums *sums = &profile->idle;
	struct blames blames = {};

	for (uint32_t i = 0; i < sums->keys.count; i++) {
		const struct blame blame = blame_of(&blames, capture, sums->keys.pairs[i].second);
		const uint32_t frame = blame.innermost != CAPTURE_NONE ? blame.innermost :
									 blame.callee;

		if (sums->keys.pairs[i].first == event)
			methods[frame == CAPTURE_NONE ? capture->nr_functions :
							capture->frames[frame].function]
				.self += sums->amounts[i].weight;
	}
	blames_free(&blames);
	*count = 0;
	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		methods[i].function = i;
		if (methods[i].self)
			methods[(*count)++] = methods[i];
	}
	qsort(methods, *count, sizeof(*methods), by_self);
	return methods;
}

void print_idle_total(FILE *out, const struct profile *profile, uint32_t event)
{
	const struct event_totals *totals = &profile->totals[event];
	const double idle = totals->idle.weight;

	if (totals->idle.samples)
		fprintf(out,
			"idle: %s waiting for work, %.1f%% of all, is left out; --idle counts it\n",
			spell_time(idle).text, 100 * idle / ((idle + totals->weight) ?: 1));
}

bool print_idle(FILE *out, const struct profile *profile, uint32_t event, const struct style *style)
{
	struct table table = { .style = style };
	struct method *methods;
	uint32_t count;

	if (!profile->totals[event].idle.samples)
		return false;
	fputc('\n', out);
	print_idle_total(out, profile, event);
	methods = list_methods(profile, event, &count);
	table_add_column(&table, (struct table_column){ "idle", .width = TIME_COLUMNS });
	table_add_column(&table, (struct table_column){ "in", .enough = LABEL_COLUMNS });
	for (uint32_t i = 0; i < MIN(count, MIN(style->rows, IDLE_ROWS)); i++) {
		table_add(&table, "%s", spell_time(methods[i].self).text);
		table_take(&table,
			   describe_text(
				   call_function(&profile->capture, methods[i].function)->label));
	}
	table_print(&table, out);
	free(methods);
	return true;
}
