// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints the table of requests by name. A figure that is only a bound has a < or a >. */
#include <sys/param.h>

#include "report/print/endpoints.h"
#include "report/print/print.h"

/* "100%", and room for "locks". */
#define SHARE_COLUMNS 5

static void print_cell(FILE *out, const char *mark, const char *text)
{
	fprintf(out, "%*s%s ", (int)(9 - MIN(strlen(text), 9U)), mark, text);
}

static void print_duration(FILE *out, const struct endpoint *endpoint, uint64_t ns)
{
	if (endpoint->whole.count)
		print_cell(out, endpoint->glimpses ? "<" : "", spell_time(ns).text);
	else
		print_cell(out, "", "-");
}

static void print_longest(FILE *out, const struct endpoint *endpoint)
{
	if (endpoint->longest_part_ns > endpoint->whole.max_ns)
		print_cell(out, ">", spell_time(endpoint->longest_part_ns).text);
	else
		print_cell(out, "", spell_time(endpoint->whole.max_ns).text);
}

static int share_columns(enum cost cost)
{
	return MAX(strlen(cost_names[cost]), (size_t)SHARE_COLUMNS);
}

static void print_row(FILE *out, const struct endpoint *endpoint, const bool *shown)
{
	print_cell(out, endpoint->glimpses ? ">" : "", spell_count(endpoint->seen).text);
	print_duration(out, endpoint, endpoint->whole.p50_ns);
	print_duration(out, endpoint, endpoint->whole.p99_ns);
	print_longest(out, endpoint);
	print_cell(out, "", spell_time(endpoint->total_ns).text);
	for (enum cost cost = 0; cost < NR_COSTS; cost++) {
		if (shown[cost] && endpoint->costs[cost])
			fprintf(out, "%*.0f%% ", share_columns(cost) - 1,
				percent(endpoint->costs[cost], endpoint->total_ns));
		else if (shown[cost])
			fprintf(out, "%*s ", share_columns(cost), "-");
	}
	fputc(' ', out);
	print_text(out, endpoint->name);
	fputc('\n', out);
}

/* The kinds of time after SQL get a column only if they have any. */
static void print_rows(FILE *out, const struct endpoint *endpoints, uint32_t count)
{
	bool shown[NR_COSTS];

	fprintf(out, "%9s %9s %9s %9s %9s ", "seen", "p50", "p99", "longest", "time");
	for (enum cost cost = 0; cost < NR_COSTS; cost++) {
		shown[cost] = cost <= COST_SQL;
		for (uint32_t i = 0; i < count; i++)
			shown[cost] |= !!endpoints[i].costs[cost];
		if (shown[cost])
			fprintf(out, "%*s ", share_columns(cost), cost_names[cost]);
	}
	fputs(" request\n", out);
	for (uint32_t i = 0; i < count && !ferror(out); i++)
		print_row(out, &endpoints[i], shown);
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
			"note: %s never waited and met only one tick. Most requests much shorter than a\n"
			"      tick are not seen, and nothing tells how many there were. Names with a > had more\n"
			"      requests, and lower percentiles, than shown. Their time and its split are right\n",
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

void print_endpoints(FILE *out, const struct profile *profile, uint32_t max_rows, const char *rest)
{
	const struct requests *requests = &profile->requests;
	const uint32_t rows = MIN(requests->nr_shown, max_rows);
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
	print_rows(out, requests->endpoints, rows);
	if (rows < requests->nr_shown)
		fprintf(out, "and %s more; %s\n", spell_count(requests->nr_shown - rows).text,
			rest);
	print_doubts(out, profile);
}
