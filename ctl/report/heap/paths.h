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

/* Whether @edge holds its object, as far as can be told, when it starts at a node of this @doubt. */
static inline bool edge_holds(const struct paths *paths, enum doubt doubt, const struct edge *edge)
{
	return (!doubt && !edge->scanned) || (doubt ?: DOUBT_SCANNED) <= paths->doubt[edge->to];
}

#endif
