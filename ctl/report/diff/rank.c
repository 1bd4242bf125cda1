// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Ranks methods by how much they have surely changed.
 *
 * When one method gets faster, so do the totals of the hundred frames of middleware outside it.
 * Those come after the causes, unless they are the application's own.
 */
#include <math.h>
#include <stdlib.h>

#include "report/diff/rank.h"
#include "report/profile/calls.h"
#include "report/profile/tour.h"

/* A method relays a change if this much of it lies in one callee, or in the application's code. */
#define RELAYED 0.8
/* Ranks go by what is left of a change after this many standard errors. */
#define RANK_ERRORS 2

struct ranking {
	const struct diff *diff;
	uint32_t *keys; /* by function: the first with its label */
	bool *is_application; /* by function */
	struct changed_method *methods; /* by key */
	struct change *in_application; /* by key: of its total, what lies in such code inside it */
	struct pair_table call_keys; /* (caller, callee) */
	struct change *calls;
};

/* For each stop, the weight of the application's frames inside it. */
static uint64_t *weigh_application(const struct ranking *ranking, const struct tour *tour)
{
	uint64_t *inside = xzalloc((tour->count + 1) * sizeof(*inside));

	for (uint32_t i = tour->count; i--;) {
		const struct stop *stop = &tour->stops[i];

		if (stop->caller != CAPTURE_NONE)
			inside[stop->caller] +=
				ranking->is_application[stop->function] ? stop->total : inside[i];
	}
	return inside;
}

static uint32_t call_of(struct ranking *ranking, const struct tour *tour, const struct stop *stop)
{
	const struct change *call;
	uint32_t caller;

	if (stop->caller == CAPTURE_NONE)
		return CAPTURE_NONE;
	caller = ranking->keys[tour->stops[stop->caller].function];
	if (caller == ranking->keys[stop->function] || ranking->is_application[caller])
		return CAPTURE_NONE;
	call = pair_item(&ranking->call_keys, ranking->calls, caller,
			 ranking->keys[stop->function]);
	return call - ranking->calls;
}

static void add_side(struct ranking *ranking, enum side side)
{
	const struct diff *diff = ranking->diff;
	const struct tour tour = tour_of(diff->profile, diff->events[side]);
	struct changed_method *frameless =
		&ranking->methods[ranking->keys[diff->profile->capture.nr_functions]];
	uint64_t *inside = weigh_application(ranking, &tour);
	struct nesting methods = {}, calls = {};

	frameless->self.weights[side] = frameless->total.weights[side] = tour.frameless;
	for_each_stop(stop, &tour) {
		const uint32_t key = ranking->keys[stop->function];
		const uint32_t call = call_of(ranking, &tour, stop);

		ranking->methods[key].self.weights[side] += stop->self;
		if (nesting_enter(&methods, stop, key)) {
			ranking->methods[key].total.weights[side] += stop->total;
			ranking->in_application[key].weights[side] += inside[stop - tour.stops];
		}
		if (nesting_enter(&calls, stop, call))
			ranking->calls[call].weights[side] += stop->total;
	}
	nesting_free(&methods);
	nesting_free(&calls);
	free(inside);
	free(tour.stops);
}

static struct change scaled(const struct diff *diff, struct change change)
{
	change.weights[BEFORE] *= diff->scale;
	return change;
}

static void check_relay(struct ranking *ranking, uint32_t key, struct change part)
{
	struct changed_method *method = &ranking->methods[key];
	const double whole = change_of(method->total);

	if (!ranking->is_application[key] && whole &&
	    change_of(scaled(ranking->diff, part)) / whole >= RELAYED)
		method->standing = STANDING_RELAY;
}

static double surely(struct change change, double errors)
{
	return fabs(change_of(change)) * (1 - RANK_ERRORS / errors);
}

static void judge(const struct diff *diff, struct changed_method *method, double limit)
{
	const enum sort sort = diff->style.sort;
	const double self_errors = diff_errors(diff, method->self);
	const double total_errors = diff_errors(diff, method->total);
	const bool by_self = sort != SORT_TOTAL && self_errors > limit;
	const bool by_total = sort != SORT_SELF && total_errors > limit;
	const double self_rank = by_self ? surely(method->self, self_errors) : 0;

	method->self_is_noise = self_errors <= limit;
	method->total_is_noise = total_errors <= limit;
	if (!by_self && !by_total) {
		method->standing = STANDING_NOISE;
		method->rank = fabs(change_of(sort == SORT_TOTAL ? method->total : method->self));
	} else if (by_self && (!by_total || method->standing == STANDING_RELAY)) {
		method->standing = STANDING_CAUSE;
		method->rank = self_rank;
	} else {
		method->rank = fmax(self_rank, surely(method->total, total_errors));
	}
}

static int greater_first(double a, double b)
{
	return (fabs(a) < fabs(b)) - (fabs(a) > fabs(b));
}

static int by_rank(const void *left, const void *right, void *capture)
{
	const struct changed_method *a = left, *b = right;
	int order = compare(a->standing, b->standing) ?: greater_first(a->rank, b->rank);

	order = order ?: greater_first(change_of(a->self), change_of(b->self));
	order = order ?: greater_first(change_of(a->total), change_of(b->total));
	return order ?: compare_functions(capture, a->function, b->function);
}

/* Leaves the methods scaled, and standing as causes or relays. */
static void gather(struct ranking *ranking)
{
	const struct capture *capture = &ranking->diff->profile->capture;

	for (uint32_t i = 0; i < capture->nr_functions; i++)
		ranking->is_application[i] = is_application(&capture->functions[i]);
	add_side(ranking, BEFORE);
	add_side(ranking, AFTER);
	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		struct changed_method *method = &ranking->methods[i];

		method->function = i;
		method->self = scaled(ranking->diff, method->self);
		method->total = scaled(ranking->diff, method->total);
		check_relay(ranking, i, ranking->in_application[i]);
	}
	for (uint32_t i = 0; i < ranking->call_keys.count; i++)
		check_relay(ranking, ranking->call_keys.pairs[i].first, ranking->calls[i]);
}

struct changed_method *diff_rank(const struct diff *diff, uint32_t *count)
{
	const struct capture *capture = &diff->profile->capture;
	const uint32_t nr_functions = nr_call_functions(capture);
	struct changed_method *methods = xzalloc(nr_functions * sizeof(*methods));
	struct ranking ranking = {
		.diff = diff,
		.keys = merge_keys(capture, MERGE_BY_LABEL),
		.is_application = xzalloc(nr_functions * sizeof(*ranking.is_application)),
		.methods = methods,
		.in_application = xzalloc(nr_functions * sizeof(*ranking.in_application)),
	};
	double limit;

	gather(&ranking);
	*count = 0;
	for (uint32_t i = 0; i < nr_functions; i++) {
		if (methods[i].total.weights[BEFORE] || methods[i].total.weights[AFTER])
			methods[(*count)++] = methods[i];
	}
	limit = noise_limit(*count);
	for (uint32_t i = 0; i < *count; i++)
		judge(diff, &methods[i], limit);
	qsort_r(methods, *count, sizeof(*methods), by_rank, (void *)capture);

	free(ranking.keys);
	free(ranking.is_application);
	free(ranking.in_application);
	pair_table_free(&ranking.call_keys);
	free(ranking.calls);
	return methods;
}
