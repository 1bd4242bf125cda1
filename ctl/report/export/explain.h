/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Says where one request's time went, beside what is usual for its name. */
#ifndef RPROF_REPORT_EXPORT_EXPLAIN_H
#define RPROF_REPORT_EXPORT_EXPLAIN_H

#include "report/profile/profile.h"

/* The caller sets the first three members, and zeroes the rest. @capture may go on growing. */
struct explainer {
	const struct capture *capture;
	const struct roots *roots;
	uint32_t max_frames; /* of each stack */

	struct pair_table places; /* a tree of (inner place, frame), from its innermost frames */
	struct pair_table nodes;
	uint32_t *node_places; /* for each of those, plus one */
	struct address_table statements;
	struct capture_text *statement_texts;
};

/* The time of some requests, by kind, by place and by statement. A zeroed one has none. */
struct breakdown {
	uint32_t count;
	uint64_t costs[NR_COSTS];
	struct sums sums;
};

/* A request is added by one call of the first, and one of the second for each of its records. */
void breakdown_add(struct breakdown *breakdown, const struct timing *settled);
void breakdown_add_piece(struct explainer *explainer, struct breakdown *breakdown,
			 const struct timing *settled, const struct piece *piece);

/* Whether a request that took @ns is one of the middle half, whose mean is what is usual. */
bool is_usual(const struct percentiles *percentiles, uint64_t ns);

struct explanation {
	const struct served *served;
	struct breakdown *own;
	struct breakdown *usual;
	struct percentiles peers; /* the whole requests that have its name */
	uint64_t unix_ns; /* of its start, or 0 to leave that out */
	bool unseen_peers; /* shorter ones were missed, so what seems usual is too long */
};

/* The caller may have begun the first line. */
void explain(FILE *out, const struct explainer *explainer, const struct explanation *what);

void explainer_free(struct explainer *explainer);

#endif
