// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Floods a partial dump from its roots, and then from whatever has stayed dry. */
#include <stdlib.h>

#include "report/heap/outside.h"

struct flood {
	const struct graph *graph;
	bool *wet;
	uint32_t *stack;
};

/* Marks all that @from reaches. False if it was marked already, or is not in the dump. */
static bool flood_from(struct flood *flood, uint32_t from)
{
	const struct node *nodes = flood->graph->nodes;
	uint32_t count = 0;

	if (flood->wet[from] || nodes[from].type == NODE_MISSING)
		return false;
	flood->wet[from] = true;
	flood->stack[count++] = from;
	while (count) {
		const struct node *node = &nodes[flood->stack[--count]];

		for_each_edge(edge, flood->graph, node) {
			if (!flood->wet[edge->to])
				flood->stack[count++] = edge->to;
			flood->wet[edge->to] = true;
		}
	}
	return true;
}

/* No flood starts where an earlier one has been, so only a later one can make it needless. */
void outside_link(struct graph *graph)
{
	const uint32_t size = graph_size(graph), first_edge = graph->nr_edges;
	struct flood flood = {
		.graph = graph,
		.wet = xzalloc(size * sizeof(*flood.wet)),
		.stack = xreallocarray(NULL, size, sizeof(*flood.stack)),
	};
	uint32_t *starts = NULL, count = 0;

	flood_from(&flood, TOP_NODE);
	for (uint32_t i = size; i--;)
		if (flood_from(&flood, i))
			array_append(starts, count, i);

	memset(flood.wet, 0, size * sizeof(*flood.wet));
	while (count--)
		if (flood_from(&flood, starts[count]))
			graph_add_edge(graph, starts[count], 0);
	graph->nodes[graph->outside].first_edge = first_edge;
	graph->nodes[graph->outside].nr_edges = graph->nr_edges - first_edge;
	free(starts);
	free(flood.wet);
	free(flood.stack);
}
