/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One event in two captures. Methods are matched by label, since a deployment moves every path. */
#ifndef RPROF_REPORT_DIFF_DIFF_H
#define RPROF_REPORT_DIFF_DIFF_H

#include "report/job/request.h"
#include "report/profile/profile.h"

struct diff {
	const struct profile *profile; /* holds both captures, with their events kept apart */
	const char *names[NR_SIDES];
	uint32_t events[NR_SIDES];
	double scale; /* what BEFORE's weights are multiplied by */
	const char *scaled_to; /* as in "the same length"; NULL if they are not */
	uint32_t requests[NR_SIDES]; /* that were seen, for --normalise requests */
	FILE *out;
	struct style style;
};

/* A weight on each side, that of BEFORE scaled. */
struct change {
	double weights[NR_SIDES];
};

static inline double change_of(struct change change)
{
	return change.weights[AFTER] - change.weights[BEFORE];
}

/* A scaled weight may be beyond 64 bits. */
static inline uint64_t round_weight(double weight)
{
	return weight < 0x1p64 ? (uint64_t)(weight + 0.5) : UINT64_MAX;
}

static inline struct change diff_change(const struct diff *diff, uint64_t before, uint64_t after)
{
	return (struct change){ { before * diff->scale, after } };
}

static inline struct change diff_total(const struct diff *diff)
{
	const struct event_totals *totals = diff->profile->totals;

	return diff_change(diff, totals[diff->events[BEFORE]].weight,
			   totals[diff->events[AFTER]].weight);
}

/* "1.20 s -> 1.50 s, +25.0%". These return text fit for a terminal, which the caller frees. */
char *describe_change(const struct diff *diff, struct change change);
/* The event's name, and the change of its total. */
char *describe_diff(const struct diff *diff);
char *describe_diff_loss(const struct diff *diff); /* NULL for none */

/* The weight of one sample of @side, scaled. */
double diff_quantum(const struct diff *diff, enum side side);
/* By how many standard errors of sampling the two weights differ. html/change.js repeats this. */
double diff_errors(const struct diff *diff, struct change change);
/* Up to this many are noise, when @count methods are compared at once. */
double noise_limit(uint32_t count);

/* Leaves both sides with the same kinds of frame, and adds a notice if that takes any away. */
void diff_level_kinds(const struct diff *diff, struct profile *profile);

void diff_text(const struct diff *diff);
void diff_svg(const struct diff *diff);
void diff_folded(const struct diff *diff);
void diff_html(const struct diff *diffs, uint32_t count);

#endif
