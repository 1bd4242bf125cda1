// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Builds the dominator tree by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck. Nothing
 * recurses, because a linked list is as deep as it is long.
 */
#include <stdlib.h>
#include <string.h>

#include "report/heap/dominators.h"

/* All by rank, which is the order of a depth-first search. */
struct search {
	const struct graph *graph;
	const struct paths *paths;
	struct dominators *tree;
	uint32_t *first_source; /* and the next rank's is the end */
	uint32_t *sources;
	uint32_t *semi;
	uint32_t *ancestor;
	uint32_t *least; /* the least semidominator on the way to @ancestor */
};

static uint32_t *new_array(size_t count)
{
	return xzalloc((count + 1) * sizeof(uint32_t));
}

/* Leaves each rank's parent in tree->dominator. */
static void rank_nodes(const struct search *s)
{
	struct dominators *tree = s->tree;
	uint32_t *followed = new_array(graph_size(s->graph));
	uint32_t at = 0;

	memset(tree->rank, 0xff, graph_size(s->graph) * sizeof(*tree->rank));
	tree->rank[TOP_NODE] = tree->count++;
	for (;;) {
		const struct node *node = &s->graph->nodes[tree->node[at]];
		const struct edge *edge;

		if (followed[at] == node->nr_edges) {
			if (!at)
				break;
			at = tree->dominator[at];
			continue;
		}
		edge = &s->graph->edges[node->first_edge + followed[at]++];
		if (tree->rank[edge->to] == NO_NODE &&
		    edge_counts(s->graph, s->paths, tree->node[at], edge)) {
			tree->rank[edge->to] = tree->count;
			tree->node[tree->count] = edge->to;
			tree->dominator[tree->count] = at;
			at = tree->count++;
		}
	}
	free(followed);
}

/* The first time, only counts them. */
static void visit_sources(struct search *s)
{
	const struct dominators *tree = s->tree;

	for (uint32_t from = 0; from < tree->count; from++) {
		for_each_edge(edge, s->graph, &s->graph->nodes[tree->node[from]]) {
			if (!edge_counts(s->graph, s->paths, tree->node[from], edge))
				continue;
			if (s->sources)
				s->sources[--s->first_source[tree->rank[edge->to]]] = from;
			else
				s->first_source[tree->rank[edge->to]]++;
		}
	}
}

static void list_sources(struct search *s)
{
	const uint32_t count = s->tree->count;

	s->first_source = new_array(count);
	visit_sources(s);
	for (uint32_t i = 1; i <= count; i++)
		s->first_source[i] += s->first_source[i - 1];
	s->sources = new_array(s->first_source[count]);
	visit_sources(s);
}

/*
 * The least semidominator between @rank and its first ancestor that is not yet done. The way up
 * turns the links around, so that the way down can shorten them without a stack.
 */
static uint32_t least_above(struct search *s, uint32_t rank, uint32_t current)
{
	uint32_t below = NO_NODE;

	if (rank <= current)
		return rank;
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

	s->semi = new_array(count);
	s->least = new_array(count);
	s->ancestor = memcpy(new_array(count), s->tree->dominator, count * sizeof(uint32_t));
	for (uint32_t rank = count - 1; rank; rank--) {
		uint32_t semi = rank;

		for (uint32_t i = s->first_source[rank]; i < s->first_source[rank + 1]; i++) {
			const uint32_t least = least_above(s, s->sources[i], rank);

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
	struct search s = { .graph = graph, .paths = paths, .tree = &tree };

	rank_nodes(&s);
	list_sources(&s);
	find_semidominators(&s);
	free(s.first_source);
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
