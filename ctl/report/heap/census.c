// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counts a graph's objects by class and by site, and finds those that hold the most. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "report/heap/census.h"

/* An object with a child that retains more than this share of it only passes the memory on. */
#define PASSED_ON_PERCENT 70
/* Smaller ones are most objects, and no leak. */
#define MIN_HOLDER_BYTES 4096
/* What the heir of a holder's heir has at least. */
#define MIN_HEIR_BYTES (MIN_HOLDER_BYTES * PASSED_ON_PERCENT * PASSED_ON_PERCENT / 10000)

static void count_in(struct share *share, const struct node *node, bool reached, enum doubt doubt)
{
	if (!reached) {
		share->unreached_count++;
		share->unreached_bytes += node->bytes;
		return;
	}
	share->count++;
	share->bytes += node->bytes;
	share->undecided_count += doubt == DOUBT_OUTSIDE;
}

static void count_objects(const struct graph *graph, struct census *census)
{
	struct share *total = &census->total;

	for (uint32_t i = 0; i < graph_size(graph); i++) {
		const struct node *node = &graph->nodes[i];
		const bool reached = census->tree.rank[i] != NO_NODE;
		const enum doubt doubt = census->paths.doubt[i];

		if (!is_object(node))
			continue;
		count_in(&census->groups[node->group], node, reached, doubt);
		if (node->site)
			count_in(&census->sites[node->site - 1], node, reached, doubt);
	}
	for (uint32_t i = 0; i < graph->groups.count; i++) {
		total->count += census->groups[i].count;
		total->bytes += census->groups[i].bytes;
		total->unreached_count += census->groups[i].unreached_count;
		total->unreached_bytes += census->groups[i].unreached_bytes;
		total->undecided_count += census->groups[i].undecided_count;
	}
}

/* Numbers the ranks so that all that one dominates follow it directly. */
static uint32_t *order_tree(const struct dominators *tree, const uint32_t *sizes)
{
	uint32_t *order = xreallocarray(NULL, tree->count, sizeof(*order));
	uint32_t *next = xreallocarray(NULL, tree->count, sizeof(*next));

	order[0] = 0;
	next[0] = 1;
	for (uint32_t rank = 1; rank < tree->count; rank++) {
		const uint32_t place = next[tree->dominator[rank]];

		next[tree->dominator[rank]] += sizes[rank];
		order[place] = rank;
		next[rank] = place + 1;
	}
	free(next);
	return order;
}

static void add_retained(const struct graph *graph, struct census *census)
{
	const struct dominators *tree = &census->tree;
	uint32_t *sizes = xzalloc(tree->count * sizeof(*sizes)), *order;
	/* The place up to which each is inside an object that has been counted. */
	uint32_t *group_ends = xzalloc((graph->groups.count + 1) * sizeof(uint32_t));
	uint32_t *site_ends = xzalloc((graph->sites.count + 1) * sizeof(uint32_t));

	for (uint32_t rank = tree->count - 1; rank; rank--)
		sizes[tree->dominator[rank]] += ++sizes[rank];
	order = order_tree(tree, sizes);

	for (uint32_t place = 1; place < tree->count; place++) {
		const uint32_t rank = order[place];
		const struct node *node = &graph->nodes[tree->node[rank]];

		if (is_object(node) && place >= group_ends[node->group]) {
			census->groups[node->group].retained += tree->retained[rank];
			group_ends[node->group] = place + sizes[rank];
		}
		if (node->site && place >= site_ends[node->site]) {
			census->sites[node->site - 1].retained += tree->retained[rank];
			site_ends[node->site] = place + sizes[rank];
		}
	}
	free(sizes);
	free(order);
	free(group_ends);
	free(site_ends);
}

/* In a linked list each item passes nearly all on, yet it is the head that holds it. */
static void find_holders(const struct graph *graph, struct census *census)
{
	const struct dominators *tree = &census->tree;
	uint32_t *heirs = xzalloc(tree->count * sizeof(*heirs));
	bool *in_list = xzalloc(tree->count * sizeof(*in_list));
	uint32_t *large = NULL, nr_large = 0;

	for (uint32_t rank = 1; rank < tree->count; rank++) {
		const uint32_t up = tree->dominator[rank];

		if (tree->retained[rank] < MIN_HEIR_BYTES)
			continue;
		if (100.0 * tree->retained[rank] > (double)PASSED_ON_PERCENT * tree->retained[up])
			heirs[up] = rank;
		if (tree->retained[rank] >= MIN_HOLDER_BYTES)
			array_append(large, nr_large, rank);
	}
	for (uint32_t i = 0; i < nr_large; i++) {
		const uint32_t rank = large[i], heir = heirs[rank];
		const struct node *node = &graph->nodes[tree->node[rank]];

		if (!is_object(node))
			continue;
		if (heir)
			in_list[heir] =
				in_list[rank] ||
				(heirs[heir] &&
				 graph->nodes[tree->node[heirs[heir]]].group == node->group &&
				 node->type == NODE_OTHER);
		if (!in_list[rank] && (!heir || in_list[heir]))
			array_append(census->holders, census->nr_holders, rank);
	}
	free(large);
	free(heirs);
	free(in_list);
}

struct census census_take(const struct graph *graph)
{
	struct census census = {
		.paths = paths_find(graph, NULL),
		.groups = xzalloc((graph->groups.count + 1) * sizeof(struct share)),
		.sites = xzalloc((graph->sites.count + 1) * sizeof(struct share)),
	};

	census.tree = dominators_find(graph, &census.paths);
	count_objects(graph, &census);
	add_retained(graph, &census);
	find_holders(graph, &census);
	return census;
}

void census_free(struct census *census)
{
	paths_free(&census->paths);
	dominators_free(&census->tree);
	free(census->groups);
	free(census->sites);
	free(census->holders);
}

void ranking_offer(struct ranking *ranking, uint32_t number, uint64_t weight)
{
	const struct ranked row = { number, weight };
	uint32_t at;

	if (!weight)
		return;
	ranking->offered++;
	if (ranking->count < ranking->size)
		array_append(ranking->rows, ranking->count, row);
	else if (weight <= ranking->rows[ranking->count - 1].weight)
		return;
	for (at = ranking->count - 1; at && ranking->rows[at - 1].weight < weight; at--)
		ranking->rows[at] = ranking->rows[at - 1];
	ranking->rows[at] = row;
}
