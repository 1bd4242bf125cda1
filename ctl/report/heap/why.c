// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* heap why: what keeps an object alive, or most of the instances of a class. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/heap/query.h"
#include "report/heap/show.h"
#include "report/print/print.h"

#define DEFAULT_WAYS 3
#define MAX_SUGGESTIONS 8

#define FNV_PRIME 16777619U

/* The instances whose paths differ only in indices, keys and the lengths of lists. */
struct way {
	uint32_t nearest;
	uint32_t count;
	uint32_t with_site;
	uint32_t site, at_site; /* the commonest, and how many have it */
};

struct ways {
	struct address_table patterns; /* numbers the ways */
	struct way *list;
	uint32_t count;
	struct pair_table sites; /* of (way, site) */
	uint32_t *site_counts;
};

static int why_object(const struct query *query)
{
	const uint32_t number = query_object(query);
	struct paths paths;
	bool reached;

	if (number == NO_NODE)
		return EXIT_FAILED;
	paths = paths_find(query->graph, NULL);
	reached = paths.previous[number] != NO_NODE;
	if (reached)
		show_path_in_full(query->out, query->graph, &paths, number);
	else
		show_unreached(query->out, query->graph);
	paths_free(&paths);
	return reached ? EXIT_DONE : EXIT_NO;
}

static uint32_t hash_step(const struct graph *graph, const struct edge *edge)
{
	const struct node *node = &graph->nodes[edge->to];
	const char *name = edge->is_index ? "[" : graph->texts + edge->name;
	uint32_t hash = is_object(node) ? node->group + 1 : ~edge->to;

	/* Where Ruby's dump names no edge, the classes on the way tell one path from another. */
	if (node->type == NODE_CLASS || node->type == NODE_MODULE)
		hash = ~edge->to;
	for (; *name; name++) {
		hash = (hash ^ *name) * FNV_PRIME;
		if (*name == '[')
			break;
	}
	return hash << 1 | 1;
}

/* By node, a hash of the path to it, in which a step that repeats the last counts for nothing. */
static uint64_t *find_patterns(const struct graph *graph, const struct paths *paths,
			       const uint32_t *order)
{
	uint64_t *patterns = xzalloc(graph_size(graph) * sizeof(*patterns));

	for (; *order != NO_NODE; order++) {
		const uint64_t pattern = patterns[*order];

		for_each_edge(edge, graph, &graph->nodes[*order]) {
			uint32_t step;

			if (paths->previous[edge->to] != *order || patterns[edge->to])
				continue;
			/* The low half is the last step, and the high half all before it. */
			step = hash_step(graph, edge);
			patterns[edge->to] = step == (uint32_t)pattern ?
						     pattern :
						     ((pattern >> 32) * FNV_PRIME + pattern) << 32 |
							     step;
		}
	}
	return patterns;
}

static int by_count(const void *a, const void *b)
{
	const struct way *x = a, *y = b;

	return compare(y->count, x->count) ?: compare(x->nearest, y->nearest);
}

static bool is_instance(const struct node *node, uint32_t group)
{
	return is_object(node) && node->group == group;
}

static void count_site(struct ways *ways, uint32_t number, uint32_t site)
{
	struct way *way = &ways->list[number];
	uint32_t *count = pair_item(&ways->sites, ways->site_counts, number, site);

	way->with_site++;
	if (++*count > way->at_site) {
		way->at_site = *count;
		way->site = site;
	}
}

static struct ways find_ways(const struct graph *graph, const struct paths *paths,
			     const uint32_t *order, uint32_t group)
{
	uint64_t *patterns = find_patterns(graph, paths, order);
	struct ways ways = {};

	for (; *order != NO_NODE; order++) {
		uint32_t way;

		if (!is_instance(&graph->nodes[*order], group))
			continue;
		way = address_intern(&ways.patterns, patterns[*order]);
		if (way == ways.count)
			array_append(ways.list, ways.count, (struct way){ .nearest = *order });
		ways.list[way].count++;
		if (graph->nodes[*order].site)
			count_site(&ways, way, graph->nodes[*order].site);
	}
	if (ways.count)
		qsort(ways.list, ways.count, sizeof(*ways.list), by_count);
	address_table_free(&ways.patterns);
	pair_table_free(&ways.sites);
	free(ways.site_counts);
	free(patterns);
	return ways;
}

static void show_way(const struct query *query, const struct paths *paths, const struct way *way)
{
	show_path_in_full(query->out, query->graph, paths, way->nearest);
	if (!way->with_site)
		return;
	fprintf(query->out, "%s of the %s with a known site were allocated at ",
		spell_count(way->at_site).text, spell_count(way->with_site).text);
	show_text(query->out, query->graph->sites.strings[way->site - 1]);
	fputc('\n', query->out);
}

static int why_group(const struct query *query, uint32_t group)
{
	const struct graph *graph = query->graph;
	const uint32_t top = query->top ?: DEFAULT_WAYS;
	uint32_t *order, total = 0, shown = 0, reached = 0;
	struct paths paths = paths_find(graph, &order);
	struct ways ways = find_ways(graph, &paths, order, group);

	for (uint32_t i = 0; i < graph_size(graph); i++)
		total += is_instance(&graph->nodes[i], group);
	for (uint32_t i = 0; i < ways.count; i++) {
		reached += ways.list[i].count;
		if (i >= top)
			continue;
		shown = reached;
		fprintf(query->out, "%s%s of %s %sheld like this:\n", i ? "\n" : "",
			spell_count(ways.list[i].count).text, spell_count(total).text,
			paths.doubt[ways.list[i].nearest] == DOUBT_OUTSIDE ? "may be " : "");
		show_way(query, &paths, &ways.list[i]);
	}
	if (reached > shown)
		fprintf(query->out, "\n%s %sheld in other ways, which -n %u shows\n",
			spell_count(reached - shown).text, is_partial(graph) ? "may be " : "",
			ways.count);
	if (total > reached) {
		fprintf(query->out, "%s%s with ", reached ? "\n" : "",
			spell_count(total - reached).text);
		show_unreached(query->out, query->graph);
	}
	free(ways.list);
	free(order);
	paths_free(&paths);
	return reached ? EXIT_DONE : EXIT_NO;
}

static int refuse_class(const struct query *query)
{
	const struct string_table *groups = &query->graph->groups;
	char *similar = NULL;

	for (uint32_t i = 0, count = 0; i < groups->count && count < MAX_SUGGESTIONS; i++) {
		if (strcasestr(groups->strings[i], query->subject)) {
			similar = list_append(similar, groups->strings[i]);
			count++;
		}
	}
	say(is_partial(query->graph) ?
		    "%s names no instance of %s, but may lack the instances or the class; %s%s" :
		    "%s has no instance of %s; %s%s",
	    query->graph->name, query->subject,
	    similar ? "it has some of: " : "heap summary lists its classes", similar ?: "");
	free(similar);
	return is_partial(query->graph) ? EXIT_FAILED : EXIT_NO;
}

/* The address may be that of a class which the dump lacks, and has instances of. */
static int why_address(const struct query *query)
{
	const struct string_table *groups = &query->graph->groups;
	uint32_t group = 0;
	uint64_t address;
	char *ending;

	if (!address_parse(query->subject, strlen(query->subject), &address) ||
	    graph_object(query->graph, address) != NO_NODE)
		return why_object(query);
	ending = xasprintf(CLASS_BY_ADDRESS, address);
	while (group < groups->count && !strstr(groups->strings[group], ending))
		group++;
	free(ending);
	return group < groups->count ? why_group(query, group) : why_object(query);
}

int query_why(const struct query *query)
{
	const struct string_table *groups = &query->graph->groups;

	/* No class starts with a digit. */
	if (query->subject[0] >= '0' && query->subject[0] <= '9')
		return why_address(query);
	for (uint32_t i = 0; i < groups->count; i++)
		if (!strcmp(groups->strings[i], query->subject + strspn(query->subject, ":")))
			return why_group(query, i);
	return refuse_class(query);
}
