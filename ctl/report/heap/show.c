// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints objects, edges and paths. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/heap_format.h"
#include "report/heap/show.h"
#include "report/print/print.h"

#define ARROW " → "
/* Of a longer path, this many steps are shown at each end. */
#define END_STEPS 16
/* Fewer steps that are alike read better one by one. */
#define MIN_RUN 4

/* One edge or, along a linked list, several that are alike. */
struct step {
	const struct edge *edge;
	uint32_t times;
};

/* Its last step first. */
struct path {
	uint32_t root;
	struct step *steps;
	uint32_t count;
};

void show_text(FILE *out, const char *text)
{
	print_text(out, capture_string(text));
}

const char *root_title(const struct graph *graph, uint32_t root)
{
	static const char *const titles[][2] = {
		{ "vm", "VM" },
		{ "global_tbl", "globals" },
		{ "global_list", "C globals" },
		{ "threads", "thread stacks" },
		{ "machine_context", "native stacks" },
		{ "end_proc", "at_exit blocks" },
	};
	const char *kind = graph->texts + graph->nodes[root].text;

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (!strcmp(kind, titles[i][0]))
			return titles[i][1];
	return kind;
}

static void show_class(FILE *out, const struct graph *graph, const struct node *node)
{
	const char *word = node->type == NODE_CLASS ? "class" : "module";

	if (node->singleton || !node->text) {
		fprintf(out, "%s %s", node->singleton ? "singleton" : "anonymous", word);
	} else {
		fprintf(out, "%s ", word);
		show_text(out, graph->texts + node->text);
	}
}

void show_node(FILE *out, const struct graph *graph, uint32_t number)
{
	const struct node *node = &graph->nodes[number];

	if (node->type == NODE_MISSING)
		fputs("(not in the dump)", out);
	else if (node->type == NODE_ROOT)
		show_text(out, root_title(graph, number));
	else if (node->type == NODE_CLASS || node->type == NODE_MODULE)
		show_class(out, graph, node);
	else
		show_text(out, graph->groups.strings[node->group]);

	if (node->type == NODE_COLLECTION) {
		fprintf(out, " of %s", spell_count(node->text).text);
	} else if (node->type == NODE_STRING && node->text) {
		fputs(" \"", out);
		show_text(out, graph->texts + node->text);
		fputc('"', out);
	}
}

static bool is_named(const struct edge *edge)
{
	return edge->is_index || edge->name;
}

static void show_name(FILE *out, const struct graph *graph, const struct edge *edge)
{
	if (edge->is_index)
		fprintf(out, "[%u]", (unsigned int)edge->name);
	else
		show_text(out, graph->texts + edge->name);
}

void show_row(FILE *out, const struct graph *graph, uint32_t number, const struct edge *edge)
{
	const struct node *node = &graph->nodes[number];

	if (node->type == NODE_ROOT)
		fprintf(out, "  %-14s  ", "root");
	else
		fprintf(out, "  %#-14" PRIx64 "  ", graph->index.addresses[number]);
	show_node(out, graph, number);
	if (edge && is_named(edge)) {
		fputs(", as ", out);
		show_name(out, graph, edge);
	}
	if (edge && edge->scanned)
		fputs(" (scanned)", out);
	if (node->site) {
		fputs(", allocated at ", out);
		show_text(out, graph->sites.strings[node->site - 1]);
	}
	fputc('\n', out);
}

/* The edge by which a path reaches @to. */
static const struct edge *path_edge(const struct graph *graph, const struct paths *paths,
				    uint32_t to)
{
	const struct edge *scanned = NULL;

	for_each_edge(edge, graph, &graph->nodes[paths->previous[to]]) {
		if (edge->to == to && !edge->scanned)
			return edge;
		if (edge->to == to && !scanned)
			scanned = edge;
	}
	return scanned;
}

static bool are_alike(const struct graph *graph, const struct edge *a, const struct edge *b)
{
	const struct node *node = &graph->nodes[a->to];

	if (a->is_index != b->is_index || a->scanned != b->scanned)
		return false;
	/* The graph may have a text more than once. */
	if (a->name != b->name &&
	    (a->is_index || strcmp(graph->texts + a->name, graph->texts + b->name)))
		return false;
	return is_named(a) || (node->group == graph->nodes[b->to].group &&
			       node->type != NODE_CLASS && node->type != NODE_MODULE);
}

/* Counts @edge in the last step, if it makes a run that is long enough to be a list. */
static bool extend_run(const struct graph *graph, struct path *path, const struct edge *edge)
{
	uint32_t times = 1, first = path->count;

	while (first && are_alike(graph, path->steps[first - 1].edge, edge))
		times += path->steps[--first].times;
	if (times < MIN_RUN)
		return false;
	path->steps[first].times = times;
	path->count = first + 1;
	return true;
}

static struct path trace_path(const struct graph *graph, const struct paths *paths, uint32_t to)
{
	struct path path = {};

	for (; is_object(&graph->nodes[to]); to = paths->previous[to]) {
		const struct step step = { path_edge(graph, paths, to), 1 };

		if (!extend_run(graph, &path, step.edge))
			array_append(path.steps, path.count, step);
	}
	path.root = to;
	return path;
}

static bool is_left_out(const struct path *path, uint32_t step)
{
	return step >= END_STEPS && path->count - step > END_STEPS;
}

static bool is_silent(const struct graph *graph, const struct edge *edge)
{
	return !edge->is_index && !edge->scanned && !strcmp(graph->texts + edge->name, SILENT_EDGE);
}

static void show_step(FILE *out, const struct graph *graph, const struct step *step)
{
	if (is_named(step->edge))
		show_name(out, graph, step->edge);
	else
		show_node(out, graph, step->edge->to);
	if (step->edge->scanned)
		fputs(" (scanned)", out);
	if (step->times > 1)
		fprintf(out, " ×%s", spell_count(step->times).text);
}

static void show_steps(FILE *out, const struct graph *graph, const struct path *path)
{
	const char *arrow = "";

	if (!is_named(path->steps[path->count - 1].edge)) {
		show_node(out, graph, path->root);
		arrow = ARROW;
	}
	for (uint32_t i = path->count; i--; arrow = ARROW) {
		if (is_left_out(path, i)) {
			fputs(i == END_STEPS ? ARROW "..." : "", out);
		} else if (!i || !is_silent(graph, path->steps[i].edge)) {
			fputs(arrow, out);
			show_step(out, graph, &path->steps[i]);
		}
	}
}

void show_path_in_full(FILE *out, const struct graph *graph, const struct paths *paths, uint32_t to)
{
	struct path path = trace_path(graph, paths, to);

	show_steps(out, graph, &path);
	fputc('\n', out);
	show_row(out, graph, path.root, NULL);
	for (uint32_t i = path.count; i--;) {
		const struct step *step = &path.steps[i];

		if (is_left_out(&path, i)) {
			fputs(i == END_STEPS ? "  ...\n" : "", out);
			continue;
		}
		if (step->times > 1)
			fprintf(out, "  ... %s steps like the next\n",
				spell_count(step->times - 1).text);
		show_row(out, graph, step->edge->to, step->edge);
	}
	free(path.steps);
}

void show_holder_table(FILE *out, const struct graph *graph, const struct paths *paths,
		       const struct ranking *ranking, const char *sign)
{
	if (ranking->count)
		fprintf(out, "\n%15s  %-14s  %s\n", "retained", "holder", "path");
	for (const struct ranked *row = ranking->rows; row < ranking->rows + ranking->count;
	     row++) {
		struct path path = trace_path(graph, paths, row->number);
		char *bytes = xasprintf("%s%s", sign, spell_count(row->weight).text);

		fprintf(out, "%15s  %#-14" PRIx64 "  ", bytes, graph->index.addresses[row->number]);
		show_steps(out, graph, &path);
		if (is_named(path.steps[0].edge)) {
			fputs(": ", out);
			show_node(out, graph, row->number);
		}
		fputc('\n', out);
		free(bytes);
		free(path.steps);
	}
}

void show_unreached(FILE *out, const struct graph *graph)
{
	uint32_t unknown = 0;

	for (uint32_t i = 0; i < graph_size(graph); i++)
		unknown += graph->nodes[i].unknown;
	fputs("no path from a root: garbage that awaits the GC", out);
	if (unknown)
		fprintf(out, ", or held by an object whose references are unknown (%s in the dump)",
			spell_count(unknown).text);
	fputc('\n', out);
}
