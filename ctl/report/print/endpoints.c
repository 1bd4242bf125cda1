// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints the table of requests by name. A figure that is only a bound has a < or a >. */
#include <sys/param.h>

#include "report/print/endpoints.h"
#include "report/print/print.h"

#define EXCERPT_ROWS 5U
#define FIGURE_COLUMNS 9
/* "100%", and room for "locks". */
#define SHARE_COLUMNS 5
#define NAME_COLUMNS 24
/* On a narrow terminal, the shares that are nowhere above a tenth go before that column. */
#define SPARE_LONGEST 90

static void add_duration(struct table *table, const struct endpoint *endpoint, uint64_t ns)
{
	if (endpoint->whole.count)
		table_add(table, "%s%s", endpoint->glimpses ? "<" : "", spell_time(ns).text);
	else
		table_add(table, "-");
}

static void add_row(struct table *table, const struct endpoint *endpoint, const bool *shown)
{
	table_add(table, "%s%s", endpoint->glimpses ? ">" : "", spell_count(endpoint->seen).text);
	add_duration(table, endpoint, endpoint->whole.p50_ns);
	add_duration(table, endpoint, endpoint->whole.p99_ns);
	table_add(table, "%s%s", endpoint->longest_part_ns > endpoint->whole.max_ns ? ">" : "",
		  spell_time(MAX(endpoint->longest_part_ns, endpoint->whole.max_ns)).text);
	table_add(table, "%s", spell_time(endpoint->total_ns).text);
	for (enum cost cost = 0; cost < NR_COSTS; cost++) {
		if (shown[cost] && endpoint->costs[cost])
			table_add(table, "%.0f%%",
				  percent(endpoint->costs[cost], endpoint->total_ns));
		else if (shown[cost])
			table_add(table, "-");
	}
	table_take(table, describe_text(endpoint->name));
}

/* The kinds of time after SQL get a column only if they have any. The least goes first. */
static bool add_share_column(struct table *table, enum cost cost, const struct endpoint *endpoints,
			     uint32_t count)
{
	struct table_column column = { cost_names[cost], .width = SHARE_COLUMNS };
	double most = 0;

	for (uint32_t i = 0; i < count; i++)
		most = MAX(most, percent(endpoints[i].costs[cost], endpoints[i].total_ns));
	if (!most && cost > COST_SQL)
		return false;
	column.spare = 101 - MIN(most, 100.0);
	table_add_column(table, column);
	return true;
}

static void print_rows(FILE *out, const struct style *style, const struct endpoint *endpoints,
		       uint32_t count)
{
	static const struct table_column figures[] = {
		{ "seen", .width = FIGURE_COLUMNS },
		{ "p50", .width = FIGURE_COLUMNS },
		{ "p99", .width = FIGURE_COLUMNS },
		{ "longest", .width = FIGURE_COLUMNS, .spare = SPARE_LONGEST },
		{ "time", .width = FIGURE_COLUMNS },
	};
	struct table table = { .style = style };
	bool shown[NR_COSTS];

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_add_column(&table, figures[i]);
	for (enum cost cost = 0; cost < NR_COSTS; cost++)
		shown[cost] = add_share_column(&table, cost, endpoints, count);
	table_add_column(&table, (struct table_column){ "request", .enough = NAME_COLUMNS });
	for (uint32_t i = 0; i < count; i++)
		add_row(&table, &endpoints[i], shown);
	table_print(&table, out);
}

void print_resolution(FILE *out, uint64_t period_ns)
{
	fprintf(out,
		"note: a duration may be off by about a tick, %s, at each end; a higher -F narrows that\n",
		spell_time(period_ns).text);
}

static void print_doubts(FILE *out, const struct profile *profile)
{
	const struct requests *requests = &profile->requests;

	fputc('\n', out);
	print_resolution(out, requests->period_ns);
	if (requests->nr_glimpses)
		fprintf(out,
			"note: %s never waited and met only one tick. Most requests much shorter than a tick are not seen, and nothing tells how many there were. Names with a > had more requests, and lower percentiles, than shown. Their time and its split are right\n",
			spell_noun(requests->nr_glimpses, "request").text);
	if (requests->nr_cut)
		fprintf(out,
			"note: the percentiles leave out %s at the start or end of the recording\n",
			spell_noun(requests->nr_cut, "request").text);
	if (requests->nr_lossy)
		fprintf(out, "note: the percentiles leave out %s whose records may be missing\n",
			spell_noun(requests->nr_lossy, "request").text);
	if (profile->selection.nr_methods)
		fputs("note: these are only the requests that a sample met in a method of --focus\n",
		      out);
}

void print_endpoints(FILE *out, const struct profile *profile, const struct style *style,
		     bool is_excerpt)
{
	const struct requests *requests = &profile->requests;
	const uint32_t rows =
		MIN(requests->nr_shown, is_excerpt ? MIN(style->rows, EXCERPT_ROWS) : style->rows);
	uint64_t total_ns = 0;

	for (uint32_t i = 0; i < requests->nr_shown; i++)
		add_saturating(&total_ns, requests->endpoints[i].total_ns);
	fprintf(out, "requests: %s seen", spell_count(requests->nr_selected).text);
	if (requests->nr_selected < requests->count)
		fprintf(out, " of %s", spell_count(requests->count).text);
	if (!rows) {
		fputc('\n', out);
		return;
	}
	fprintf(out, ", %s in all\n\n", spell_time(total_ns).text);
	print_rows(out, style, requests->endpoints, rows);
	if (!is_excerpt)
		print_rest(out, requests->nr_shown, rows);
	else if (rows < requests->nr_shown)
		fprintf(out, "and %s more; --requests lists them\n",
			spell_count(requests->nr_shown - rows).text);
	print_doubts(out, profile);
}
