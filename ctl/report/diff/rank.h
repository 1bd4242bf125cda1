/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A diff's methods, in the order in which they explain what has changed. */
#ifndef RPROF_REPORT_DIFF_RANK_H
#define RPROF_REPORT_DIFF_RANK_H

#include "report/diff/diff.h"

/* The parts of the list, in order. */
enum standing {
	STANDING_CAUSE,
	STANDING_RELAY, /* a library's method whose total only follows that of what it calls */
	STANDING_NOISE,
	NR_STANDINGS
};

struct changed_method {
	uint32_t function; /* for call_function() */
	struct change self, total;
	bool self_is_noise, total_is_noise;
	enum standing standing;
	double rank;
};

/* Lists those that either side has. The caller frees the list. */
struct changed_method *diff_rank(const struct diff *diff, uint32_t *count);

#endif
