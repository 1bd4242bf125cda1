/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The shortest path from a root to each node. Scanned edges serve only where no others lead. */
#ifndef RPROF_REPORT_HEAP_PATHS_H
#define RPROF_REPORT_HEAP_PATHS_H

#include "report/heap/graph.h"

/* By node. */
struct paths {
	uint32_t *previous; /* NO_NODE if no root reaches it */
	bool *certain; /* its path has no scanned edge */
};

/* If @order is given, it gets the reached nodes, nearest first, and then NO_NODE. Free it. */
struct paths paths_find(const struct graph *graph, uint32_t **order);
void paths_free(struct paths *paths);

/* Whether @edge of @from holds its object, as far as can be told. */
static inline bool edge_counts(const struct graph *graph, const struct paths *paths, uint32_t from,
			       const struct edge *edge)
{
	if (graph->nodes[edge->to].type == NODE_MISSING)
		return false;
	return !paths->certain[edge->to] || (paths->certain[from] && !edge->scanned);
}

#endif
