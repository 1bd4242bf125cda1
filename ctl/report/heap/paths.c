// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the shortest path from a root to each node, by a breadth-first search for each doubt. */
#include <stdlib.h>
#include <string.h>

#include "report/heap/paths.h"

struct search {
	const struct graph *graph;
	struct paths paths;
	uint32_t *queue;
	uint32_t count;
	/* The nodes with an edge that has been too doubtful so far, in the order of the queue. */
	uint32_t *held_up;
	uint32_t nr_held_up;
};

static enum doubt edge_doubt(const struct graph *graph, const struct edge *edge)
{
	if (edge->to == graph->outside)
		return DOUBT_OUTSIDE;
	return edge->scanned ? DOUBT_SCANNED : DOUBT_NONE;
}

static __always_inline void visit(struct search *s, uint32_t from, enum doubt doubt)
{
	const struct graph *graph = s->graph;
	bool held_up = false;

	for_each_edge(edge, graph, &graph->nodes[from]) {
		const uint32_t to = edge->to;

		if (s->paths.previous[to] != NO_NODE || graph->nodes[to].type == NODE_MISSING)
			continue;
		if (edge_doubt(graph, edge) > doubt) {
			held_up = true;
			continue;
		}
		s->paths.previous[to] = from;
		s->paths.doubt[to] = doubt;
		s->queue[s->count++] = to;
	}
	if (held_up)
		array_append(s->held_up, s->nr_held_up, from);
}

/* Goes on from the nodes that were held up. */
static __always_inline void spread(struct search *s, enum doubt doubt)
{
	const uint32_t first = s->count, nr_starts = s->nr_held_up;
	uint32_t *starts = s->held_up;

	s->held_up = NULL;
	s->nr_held_up = 0;
	for (uint32_t i = 0; i < nr_starts; i++)
		visit(s, starts[i], doubt);
	for (uint32_t at = first; at < s->count; at++)
		visit(s, s->queue[at], doubt);
	free(starts);
}

struct paths paths_find(const struct graph *graph, uint32_t **order)
{
	const uint32_t size = graph_size(graph);
	struct search s = {
		.graph = graph,
		.paths.previous = xreallocarray(NULL, size, sizeof(*s.paths.previous)),
		.paths.doubt = xzalloc(size * sizeof(*s.paths.doubt)),
		.queue = xreallocarray(NULL, size + 1, sizeof(*s.queue)),
	};

	memset(s.paths.previous, 0xff, size * sizeof(*s.paths.previous));
	s.paths.previous[TOP_NODE] = TOP_NODE;
	s.queue[s.count++] = TOP_NODE;
	array_append(s.held_up, s.nr_held_up, TOP_NODE);
	for (enum doubt doubt = DOUBT_NONE; s.nr_held_up; doubt++)
		spread(&s, doubt);

	s.queue[s.count] = NO_NODE;
	if (order)
		*order = s.queue;
	else
		free(s.queue);
	return s.paths;
}

void paths_free(struct paths *paths)
{
	free(paths->previous);
	free(paths->doubt);
}
