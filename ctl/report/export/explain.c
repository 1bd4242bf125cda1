// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Explains one request. A stack of Rails has a hundred frames, and hardly two ticks have the same.
 * So time is summed by place: the application's innermost frames, and the method that they call.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "report/export/explain.h"
#include "report/print/print.h"
#include "report/viewer/origin.h"

#define MAX_ROWS 5
/* A row after the first has at least this share of the request. */
#define MIN_PERCENT 2.0
#define BAR_COLUMNS 24

/* In a breakdown's sums, a place goes under its cost, and a statement under this. */
#define STATEMENTS NR_COSTS

static const struct capture_function *function_at(const struct capture *capture, uint32_t node)
{
	return capture_function_of(capture, capture->nodes.pairs[node].second);
}

static uint32_t add_frame(struct explainer *explainer, uint32_t place, uint32_t node)
{
	return intern_pair(&explainer->places, place, explainer->capture->nodes.pairs[node].second);
}

/* The innermost node of the application's. Sets *@callee to the method that it calls, if any. */
static uint32_t find_application(const struct capture *capture, uint32_t node, uint32_t *callee)
{
	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first) {
		if (origin_of(function_at(capture, node)) == ORIGIN_APP)
			break;
		if (capture_is_ruby_level(function_at(capture, node)))
			*callee = node;
	}
	return node;
}

/* A stack without the application, as in middleware, is known by its innermost methods. */
static uint32_t make_place(struct explainer *explainer, uint32_t innermost)
{
	const struct capture *capture = explainer->capture;
	uint32_t callee = CAPTURE_ROOT, count = 0, place;
	const uint32_t app = find_application(capture, innermost, &callee);
	const bool has_app = app != CAPTURE_ROOT;

	/* The root of a place is a function, as the line that a callee has reached does not matter. */
	place = intern_pair(&explainer->places, CAPTURE_NONE,
			    has_app && callee != CAPTURE_ROOT ?
				    capture->frames[capture->nodes.pairs[callee].second].function :
				    CAPTURE_NONE);
	for (uint32_t node = has_app ? app : innermost;
	     node != CAPTURE_ROOT && count < explainer->max_frames;
	     node = capture->nodes.pairs[node].first) {
		const struct capture_function *function = function_at(capture, node);

		if (has_app ? origin_of(function) == ORIGIN_APP : capture_is_ruby_level(function)) {
			place = add_frame(explainer, place, node);
			count++;
		}
	}
	return place;
}

static uint32_t place_of(struct explainer *explainer, uint32_t node)
{
	uint32_t *known = pair_item(&explainer->nodes, explainer->node_places, node, 0);

	if (!*known)
		*known = make_place(explainer, node) + 1;
	return *known - 1;
}

static uint32_t statement_of(struct explainer *explainer, struct capture_text sql)
{
	uint32_t known = explainer->statements.count;
	const uint32_t number = address_intern(&explainer->statements, (uintptr_t)sql.data);

	if (number == known)
		array_append(explainer->statement_texts, known, sql);
	return number;
}

void breakdown_add(struct breakdown *breakdown, const struct timing *settled)
{
	breakdown->count++;
	for (enum cost cost = 0; cost < NR_COSTS; cost++)
		add_saturating(&breakdown->costs[cost], settled->costs[cost]);
}

void breakdown_add_piece(struct explainer *explainer, struct breakdown *breakdown,
			 const struct timing *settled, const struct piece *piece)
{
	const uint64_t ns = piece->running && settled->tick_scale != 1 ?
				    (uint64_t)(piece->ns * (double)settled->tick_scale) :
				    piece->ns;
	struct sums *sums = &breakdown->sums;

	add_saturating(&sums_at(sums, piece->cost, place_of(explainer, piece->node))->weight, ns);
	if (piece->sql.data)
		add_saturating(
			&sums_at(sums, STATEMENTS, statement_of(explainer, piece->sql))->weight,
			ns);
}

/* Among very few, p75 is the slowest. */
bool is_usual(const struct percentiles *percentiles, uint64_t ns)
{
	const bool is_top = percentiles->p75_ns == percentiles->max_ns;

	return ns >= percentiles->p25_ns &&
	       ns <= (is_top ? percentiles->p50_ns : percentiles->p75_ns);
}

static struct number spell_cost(uint64_t ns)
{
	return ns ? spell_time(ns) : spell_count(0);
}

static bool has_usual(const struct explanation *what)
{
	return what->usual->count && what->peers.count > served_is_whole(what->served);
}

static void print_times(FILE *out, const struct explanation *what, uint64_t ns, uint64_t usual_ns)
{
	fprintf(out, "  %10s %10s  ", spell_cost(ns).text,
		has_usual(what) ? spell_cost(usual_ns / what->usual->count).text : "-");
}

static void print_titles(FILE *out, const char *last)
{
	fprintf(out, "\n  %10s %10s  %s\n", "time", "usual", last);
}

static void print_verdict(FILE *out, const struct explanation *what)
{
	const struct served *served = what->served;

	print_text(out, served->name);
	fprintf(out, " took %s%s", served_is_whole(served) ? "" : "at least ",
		spell_time(served->timing.duration_ns).text);
	if (has_usual(what))
		fprintf(out, "; the median of %s is %s", spell_count(what->peers.count).text,
			spell_time(what->peers.p50_ns).text);
	else
		fputs("; there is no other to compare it with", out);
	fputc('\n', out);
}

static void print_identity(FILE *out, const struct capture *capture, const struct explanation *what)
{
	const struct served *served = what->served;
	const struct capture_context ids = { .request = served->number, .id = served->id };
	const time_t seconds = what->unix_ns / NSEC_PER_SEC;
	struct context_digits digits;
	struct tm day;

	fputs("  id ", out);
	print_text(out, context_text(&ids, CONTEXT_REQUEST_ID, &digits));
	if (served->trace_id.data) {
		fputs(", trace ", out);
		print_text(out, served->trace_id);
	}
	fputs("\n  ", out);
	if (what->unix_ns && localtime_r(&seconds, &day))
		fprintf(out, "began at %02d:%02d:%02d.%03u in ", day.tm_hour, day.tm_min,
			day.tm_sec, (unsigned int)(what->unix_ns % NSEC_PER_SEC / NSEC_PER_MSEC));
	print_thread(out, &capture->threads[served->thread]);
	fputc('\n', out);
	if (served->cut)
		fputs("  it may have begun before the recording, or gone on after it\n", out);
	if (served->lossy)
		fputs("  some of its records may be missing\n", out);
	if (what->unseen_peers && has_usual(what))
		fputs("  others of its name were too short to be seen, so the usual times are too high\n",
		      out);
}

static void print_split(FILE *out, const struct explanation *what)
{
	const uint64_t *costs = what->own->costs;

	print_titles(out, "split");
	for (enum cost cost = 0; cost < NR_COSTS; cost++) {
		const double share = percent(costs[cost], what->served->timing.duration_ns);

		if (!costs[cost] && !(has_usual(what) && what->usual->costs[cost]))
			continue;
		print_times(out, what, costs[cost], what->usual->costs[cost]);
		fprintf(out, "%-9s %3.0f%%%s", cost_names[cost], share, costs[cost] ? "  #" : "");
		for (int i = 1; i < BAR_COLUMNS && i + 0.5 < share * BAR_COLUMNS / 100; i++)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void print_callers(FILE *out, const struct explainer *explainer, uint32_t place)
{
	static uint32_t frames[CAPTURE_MAX_DEPTH];
	const struct pair *places = explainer->places.pairs;
	uint32_t count = 0;

	for (; places[place].first != CAPTURE_NONE; place = places[place].first)
		frames[count++] = places[place].second;
	if (places[place].second != CAPTURE_NONE) {
		fputs(" in ", out);
		print_text(out, explainer->capture->functions[places[place].second].label);
	}
	fputc('\n', out);
	while (count--) {
		fprintf(out, "%27s", "");
		print_location(out, explainer->capture, explainer->roots,
			       (struct capture_location){ frames[count], frames[count] });
		fputc('\n', out);
	}
}

static int by_weight(const void *left, const void *right, void *amounts)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct amount *all = amounts;

	return compare(all[b].weight, all[a].weight) ?: compare(a, b);
}

static void print_row(FILE *out, const struct explainer *explainer, const struct explanation *what,
		      uint32_t index)
{
	const struct pair key = what->own->sums.keys.pairs[index];

	print_times(out, what, what->own->sums.amounts[index].weight,
		    sums_at(&what->usual->sums, key.first, key.second)->weight);
	if (key.first == STATEMENTS) {
		print_text(out, explainer->statement_texts[key.second]);
		fputc('\n', out);
	} else {
		fputs(cost_names[key.first], out);
		print_callers(out, explainer, key.second);
	}
}

/* Prints the heaviest statements, or the heaviest places. */
static void print_ranking(FILE *out, const struct explainer *explainer,
			  const struct explanation *what, bool statements)
{
	const struct sums *sums = &what->own->sums;
	uint32_t *order = NULL, count = 0, shown = 0;
	uint64_t rest_ns = 0;

	for (uint32_t i = 0; i < sums->keys.count; i++) {
		if ((sums->keys.pairs[i].first == STATEMENTS) == statements)
			array_append(order, count, i);
	}
	if (!count)
		return;
	qsort_r(order, count, sizeof(*order), by_weight, sums->amounts);
	print_titles(out, statements ? "statement" : "where");
	for (uint32_t i = 0; i < count; i++) {
		const uint64_t ns = sums->amounts[order[i]].weight;

		if (i && (i >= MAX_ROWS ||
			  percent(ns, what->served->timing.duration_ns) < MIN_PERCENT)) {
			add_saturating(&rest_ns, ns);
			continue;
		}
		print_row(out, explainer, what, order[i]);
		shown++;
	}
	if (shown < count)
		fprintf(out, "  %10s %10s  %s\n", spell_cost(rest_ns).text, "",
			spell_noun(count - shown, statements ? "other statement" : "other place")
				.text);
	free(order);
}

void explain(FILE *out, const struct explainer *explainer, const struct explanation *what)
{
	print_verdict(out, what);
	print_identity(out, explainer->capture, what);
	print_split(out, what);
	print_ranking(out, explainer, what, false);
	print_ranking(out, explainer, what, true);
}

void explainer_free(struct explainer *explainer)
{
	pair_table_free(&explainer->places);
	pair_table_free(&explainer->nodes);
	free(explainer->node_places);
	address_table_free(&explainer->statements);
	free(explainer->statement_texts);
}
