// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the shortest path from a root to each node, by two breadth-first searches. */
#include <stdlib.h>
#include <string.h>

#include "report/heap/paths.h"

/* Goes on from all the @count nodes in @queue, and returns the new count. */
static uint32_t spread(const struct graph *graph, struct paths *paths, uint32_t *queue,
		       uint32_t count, bool certain)
{
	for (uint32_t at = 0; at < count; at++) {
		for_each_edge(edge, graph, &graph->nodes[queue[at]]) {
			if (paths->previous[edge->to] != NO_NODE || (certain && edge->scanned) ||
			    graph->nodes[edge->to].type == NODE_MISSING)
				continue;
			paths->previous[edge->to] = queue[at];
			paths->certain[edge->to] = certain;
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
		.certain = xzalloc(size * sizeof(*paths.certain)),
	};
	uint32_t count;

	memset(paths.previous, 0xff, size * sizeof(*paths.previous));
	queue[0] = TOP_NODE;
	paths.previous[TOP_NODE] = TOP_NODE;
	paths.certain[TOP_NODE] = true;
	count = spread(graph, &paths, queue, 1, true);
	count = spread(graph, &paths, queue, count, false);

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
	free(paths->certain);
}
