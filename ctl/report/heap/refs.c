// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The queries that look no further than one edge: valid, refs and roots. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text.h"
#include "report/heap/query.h"
#include "report/heap/show.h"
#include "report/print/print.h"

/* A real dump has about half as many kinds of root. A damaged one may have millions. */
#define MAX_TITLES 16

static uint32_t find_subject(const struct query *query)
{
	uint64_t address;

	if (!address_parse(query->subject, strlen(query->subject), &address))
		return NO_NODE;
	return graph_object(query->graph, address);
}

uint32_t query_object(const struct query *query)
{
	const uint32_t number = find_subject(query);

	if (number == NO_NODE && is_partial(query->graph))
		say("%s has no object at %s, but the rest of the heap may; ask a dump of all of it",
		    query->graph->name, query->subject);
	else if (number == NO_NODE)
		say("%s has no object at %s; take an address from heap why CLASS or heap roots",
		    query->graph->name, query->subject);
	return number;
}

int query_valid(const struct query *query)
{
	const uint32_t number = is_partial(query->graph) ? query_object(query) :
							   find_subject(query);

	if (number == NO_NODE && is_partial(query->graph))
		return EXIT_FAILED;
	if (number == NO_NODE) {
		show_text(query->out, query->subject);
		fputs(" is not a live object: the dump has none there\n", query->out);
		return EXIT_NO;
	}
	fprintf(query->out, "%s is a live object: ", query->subject);
	show_node(query->out, query->graph, number);
	fputc('\n', query->out);
	return EXIT_DONE;
}

/* Counts a row, and tells whether it is among those to show. */
static bool has_room(const struct query *query, uint64_t *rows)
{
	return ++*rows <= query->top || !query->top;
}

static void end_rows(const struct query *query, uint64_t rows)
{
	if (!rows)
		fputs("  nothing\n", query->out);
	else if (query->top && rows > query->top)
		fprintf(query->out, "  and %s more\n", spell_count(rows - query->top).text);
}

static void show_outgoing(const struct query *query, uint32_t from)
{
	const struct graph *graph = query->graph;
	uint64_t rows = 0;

	for_each_edge(edge, graph, &graph->nodes[from]) {
		if (has_room(query, &rows))
			show_row(query->out, graph, edge->to, edge);
	}
	if (rows || !graph->nodes[from].unknown)
		end_rows(query, rows);
	if (graph->nodes[from].unknown)
		fputs("  and perhaps others, which are unknown\n", query->out);
}

static void show_incoming(const struct query *query, uint32_t to)
{
	const struct graph *graph = query->graph;
	uint64_t rows = 0;

	for (uint32_t from = 0; from < graph_size(graph); from++) {
		for_each_edge(edge, graph, &graph->nodes[from]) {
			if (edge->to == to && from != graph->outside && has_room(query, &rows))
				show_row(query->out, graph, from, edge);
		}
	}
	if (rows || !is_partial(graph))
		end_rows(query, rows);
	if (is_partial(graph))
		fprintf(query->out, "  %s outside the dump\n",
			rows ? "and perhaps objects" : "nothing here, but perhaps objects");
}

int query_refs(const struct query *query)
{
	const uint32_t number = query_object(query);

	if (number == NO_NODE)
		return EXIT_FAILED;
	fprintf(query->out, "%#" PRIx64 ", ", query->graph->index.addresses[number]);
	show_node(query->out, query->graph, number);
	fputs(query->incoming ? ", is referenced by:\n" : ", references:\n", query->out);
	if (query->incoming)
		show_incoming(query, number);
	else
		show_outgoing(query, number);
	return EXIT_DONE;
}

static bool is_wanted(const struct query *query, uint32_t root)
{
	const struct graph *graph = query->graph;

	return !query->subject ||
	       !strncasecmp(query->subject, root_title(graph, root), strlen(query->subject)) ||
	       !strcmp(query->subject, graph->texts + graph->nodes[root].text);
}

int query_roots(const struct query *query)
{
	const struct graph *graph = query->graph;
	char *titles = NULL;
	uint32_t count = 0, shown = 0;

	for_each_edge(edge, graph, &graph->nodes[TOP_NODE]) {
		if (edge->to == graph->outside)
			continue;
		if (count <= MAX_TITLES)
			titles = list_append(
				titles, count++ < MAX_TITLES ? root_title(graph, edge->to) : "...");
		if (!is_wanted(query, edge->to))
			continue;
		fputs(shown++ ? "\n" : "", query->out);
		show_node(query->out, graph, edge->to);
		fprintf(query->out, ": %s\n", spell_count(graph->nodes[edge->to].nr_edges).text);
		show_outgoing(query, edge->to);
	}
	if (!titles)
		return complain(EXIT_FAILED, "%s lists no roots; dump the whole heap", graph->name);
	if (!shown)
		say("%s has no roots of the kind '%s'; use one of: %s", graph->name, query->subject,
		    titles);
	free(titles);
	return shown ? EXIT_DONE : EXIT_USAGE;
}
