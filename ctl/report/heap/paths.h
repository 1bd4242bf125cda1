/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The shortest path from a root to each node. A doubtful edge serves only where no other leads. */
#ifndef RPROF_REPORT_HEAP_PATHS_H
#define RPROF_REPORT_HEAP_PATHS_H

#include "report/heap/graph.h"

/* A path has that of its most doubtful edge. */
enum doubt {
	DOUBT_NONE,
	DOUBT_SCANNED,
	DOUBT_OUTSIDE, /* it starts at no root, but where a partial dump ends */
};

/* By node. */
struct paths {
	uint32_t *previous; /* NO_NODE if it has no path */
	uint8_t *doubt;
};

/* If @order is given, it gets the reached nodes, nearest first, and then NO_NODE. Free it. */
struct paths paths_find(const struct graph *graph, uint32_t **order);
void paths_free(struct paths *paths);

static inline enum doubt edge_doubt(const struct graph *graph, const struct edge *edge)
{
	if (edge->to == graph->outside)
		return DOUBT_OUTSIDE;
	return edge->scanned ? DOUBT_SCANNED : DOUBT_NONE;
}

/* Whether @edge of @from holds its object, as far as can be told. */
static inline bool edge_counts(const struct graph *graph, const struct paths *paths, uint32_t from,
			       const struct edge *edge)
{
	const enum doubt least = paths->doubt[edge->to];

	return graph->nodes[edge->to].type != NODE_MISSING && paths->doubt[from] <= least &&
	       edge_doubt(graph, edge) <= least;
}

#endif
