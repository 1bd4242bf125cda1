// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Builds the dominator tree by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck. Nothing
 * recurses, because a linked list is as deep as it is long.
 */
#include <stdlib.h>
#include <string.h>

#include "report/heap/dominators.h"

/* An edge to a lower rank, in the list of those that lead there. */
struct source {
	uint32_t rank;
	uint32_t next; /* or 0 */
};

/* But for @sources, all by rank, which is the order of a depth-first search. */
struct search {
	struct dominators *tree;
	struct source *sources;
	uint32_t nr_sources;
	uint32_t *semi;
	uint32_t *ancestor;
	/* The first of its sources and, once done, the least semidominator up to @ancestor. */
	uint32_t *least;
};

static uint32_t *new_array(size_t count)
{
	return xreallocarray(NULL, count, sizeof(uint32_t));
}

/* An edge to a higher rank comes from an ancestor, which is a semidominator as it stands. */
static void add_source(struct search *s, uint32_t from, uint32_t to)
{
	if (from > to) {
		s->sources[++s->nr_sources] = (struct source){ from, s->least[to] };
		s->least[to] = s->nr_sources;
	} else if (from < s->semi[to]) {
		s->semi[to] = from;
	}
}

static uint32_t add_rank(struct search *s, uint32_t node, uint32_t parent)
{
	struct dominators *tree = s->tree;
	const uint32_t rank = tree->count++;

	tree->rank[node] = rank;
	tree->node[rank] = node;
	tree->dominator[rank] = parent;
	s->semi[rank] = parent;
	s->least[rank] = 0;
	return rank;
}

/* Looks at each edge once. Leaves each rank's parent in tree->dominator. */
static void rank_nodes(struct search *s, const struct graph *graph, const struct paths *paths)
{
	const struct dominators *tree = s->tree;
	uint32_t *next_edge = s->ancestor;
	uint32_t at = add_rank(s, TOP_NODE, 0), node = TOP_NODE;
	const struct edge *edge = graph->edges + graph->nodes[node].first_edge;

	for (;;) {
		const struct edge *end =
			graph->edges + graph->nodes[node].first_edge + graph->nodes[node].nr_edges;
		const enum doubt doubt = paths->doubt[node];

		for (; edge < end; edge++) {
			if (!edge_holds(paths, doubt, edge))
				continue;
			if (tree->rank[edge->to] != NO_NODE)
				add_source(s, at, tree->rank[edge->to]);
			else if (graph->nodes[edge->to].type != NODE_MISSING)
				break;
		}
		if (edge < end) {
			next_edge[at] = edge + 1 - graph->edges;
			node = edge->to;
			at = add_rank(s, node, at);
			edge = graph->edges + graph->nodes[node].first_edge;
		} else if (at) {
			at = tree->dominator[at];
			node = tree->node[at];
			edge = graph->edges + next_edge[at];
		} else {
			return;
		}
	}
}

/*
 * The least semidominator between @rank and its first ancestor that is not yet done. The way up
 * turns the links around, so that the way down can shorten them without a stack.
 */
static uint32_t least_above(struct search *s, uint32_t rank, uint32_t current)
{
	uint32_t below = NO_NODE;

	while (s->ancestor[rank] > current) {
		const uint32_t above = s->ancestor[rank];

		s->ancestor[rank] = below;
		below = rank;
		rank = above;
	}
	while (below != NO_NODE) {
		const uint32_t next = s->ancestor[below];

		if (s->least[rank] < s->least[below])
			s->least[below] = s->least[rank];
		s->ancestor[below] = s->ancestor[rank];
		rank = below;
		below = next;
	}
	return s->least[rank];
}

static void find_semidominators(struct search *s)
{
	const uint32_t count = s->tree->count;

	memcpy(s->ancestor, s->tree->dominator, count * sizeof(*s->ancestor));
	for (uint32_t rank = count - 1; rank; rank--) {
		uint32_t semi = s->semi[rank];

		for (uint32_t i = s->least[rank]; i && semi; i = s->sources[i].next) {
			const uint32_t least = least_above(s, s->sources[i].rank, rank);

			if (least < semi)
				semi = least;
		}
		s->semi[rank] = semi;
		s->least[rank] = semi;
	}
}

/*
 * A node's dominator is the first at or above its parent that is not below its semidominator. A
 * climb one at a time is quadratic for a linked list whose items an array holds too, so each node
 * also gets a skew-binary jump pointer, as Myers describes for random-access stacks.
 */
static void climb(struct search *s)
{
	uint32_t *dominator = s->tree->dominator, *jump = s->ancestor, *depth = s->least;

	jump[0] = 0;
	depth[0] = 0;
	for (uint32_t rank = 1; rank < s->tree->count; rank++) {
		uint32_t up = dominator[rank];

		while (up > s->semi[rank])
			up = jump[up] > s->semi[rank] ? jump[up] : dominator[up];
		dominator[rank] = up;
		depth[rank] = depth[up] + 1;
		if (depth[up] - depth[jump[up]] == depth[jump[up]] - depth[jump[jump[up]]])
			jump[rank] = jump[jump[up]];
		else
			jump[rank] = up;
	}
}

struct dominators dominators_find(const struct graph *graph, const struct paths *paths)
{
	struct dominators tree = {
		.rank = new_array(graph_size(graph)),
		.node = new_array(graph_size(graph)),
		.dominator = new_array(graph_size(graph)),
	};
	struct search s = {
		.tree = &tree,
		/* Only what is used of it takes memory. */
		.sources = xreallocarray(NULL, graph->nr_edges + 1UL, sizeof(*s.sources)),
		.semi = new_array(graph_size(graph)),
		.ancestor = new_array(graph_size(graph)),
		.least = new_array(graph_size(graph)),
	};

	memset(tree.rank, 0xff, graph_size(graph) * sizeof(*tree.rank));
	rank_nodes(&s, graph, paths);
	find_semidominators(&s);
	free(s.sources);
	climb(&s);
	free(s.semi);
	free(s.ancestor);
	free(s.least);

	tree.retained = xzalloc(tree.count * sizeof(*tree.retained));
	for (uint32_t rank = tree.count - 1; rank; rank--) {
		tree.retained[rank] += graph->nodes[tree.node[rank]].bytes;
		tree.retained[tree.dominator[rank]] += tree.retained[rank];
	}
	return tree;
}

void dominators_free(struct dominators *tree)
{
	free(tree->rank);
	free(tree->node);
	free(tree->dominator);
	free(tree->retained);
}
