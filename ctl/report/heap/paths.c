// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the shortest path from a root to each node, by a breadth-first search for each doubt. */
#include <stdlib.h>
#include <string.h>

#include "report/heap/paths.h"

/* Goes on from all the @count nodes in @queue, and returns the new count. */
static uint32_t spread(const struct graph *graph, struct paths *paths, uint32_t *queue,
		       uint32_t count, enum doubt doubt)
{
	for (uint32_t at = 0; at < count; at++) {
		for_each_edge(edge, graph, &graph->nodes[queue[at]]) {
			if (paths->previous[edge->to] != NO_NODE ||
			    edge_doubt(graph, edge) > doubt ||
			    graph->nodes[edge->to].type == NODE_MISSING)
				continue;
			paths->previous[edge->to] = queue[at];
			paths->doubt[edge->to] = doubt;
			queue[count++] = edge->to;
		}
	}
	return count;
}

struct paths paths_find(const struct graph *graph, uint32_t **order)
{
	const uint32_t size = graph_size(graph);
	uint32_t *queue = xreallocarray(NULL, size + 1, sizeof(*queue));
	struct paths paths = {
		.previous = xreallocarray(NULL, size, sizeof(*paths.previous)),
		.doubt = xzalloc(size * sizeof(*paths.doubt)),
	};
	const enum doubt most = is_partial(graph) ? DOUBT_OUTSIDE : DOUBT_SCANNED;
	uint32_t count = 1;

	memset(paths.previous, 0xff, size * sizeof(*paths.previous));
	queue[0] = TOP_NODE;
	paths.previous[TOP_NODE] = TOP_NODE;
	for (enum doubt doubt = DOUBT_NONE; doubt <= most; doubt++)
		count = spread(graph, &paths, queue, count, doubt);

	queue[count] = NO_NODE;
	if (order)
		*order = queue;
	else
		free(queue);
	return paths;
}

void paths_free(struct paths *paths)
{
	free(paths->previous);
	free(paths->doubt);
}
