// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a heap dump into a graph. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/unzip.h"
#include "lib/array.h"
#include "lib/heap_format.h"
#include "lib/progress.h"
#include "report/heap/entries.h"
#include "report/heap/graph.h"
#include "report/heap/line.h"
#include "report/heap/load.h"
#include "report/heap/mend.h"
#include "report/print/print.h"

struct flood {
	const struct graph *graph;
	bool *wet;
	uint32_t *stack;
};

/* Enough to recognise a string by. */
#define VALUE_SHOWN 32
#define ENTRIES_PER_PROGRESS 4096
/* A whole dump of Ruby's lacks a few objects that others refer to, such as the one it went to. */
#define MAX_MISSING 16

#define OUTSIDE "(outside the dump)"
#define REMEDY "; make a new one with: rprofctl heap dump -p PID -o FILE"
#define UNTRACED "; dump_all(since:) writes only objects whose allocation was traced"

struct loader {
	struct graph *graph;
	const struct dump_source *source;
	struct line_parser *parser;
	uint32_t class_edge; /* its name */
	uint32_t *roots;
	uint32_t nr_roots;
	uint64_t nr_lines, nr_objects, nr_shapes, nr_damaged, first_damaged;
	uint64_t nr_traced; /* objects with a generation */
	uint64_t nr_written; /* objects, by the last line */
	int error;
	bool ours, ended, complete, noted, cut;
};

static bool is(const struct dump_line *line, enum line_text which, const char *text)
{
	return !strcmp(line->texts[which], text);
}

static uint32_t add_text(struct graph *graph, const struct dump_line *line, enum line_text which)
{
	return line->lengths[which] ?
		       graph_add_text(graph, line->texts[which], line->lengths[which]) :
		       0;
}

static uint32_t add_value(struct graph *graph, const struct dump_line *line)
{
	char shown[VALUE_SHOWN];

	if (line->lengths[LINE_VALUE] <= sizeof(shown))
		return add_text(graph, line, LINE_VALUE);
	memset(shown, '.', sizeof(shown));
	memcpy(shown, line->texts[LINE_VALUE], sizeof(shown) - strlen("..."));
	return graph_add_text(graph, shown, sizeof(shown));
}

static uint32_t add_site(struct graph *graph, const struct dump_line *line)
{
	const char *method = line->texts[LINE_METHOD];

	/* The graph's texts spell out a NUL. */
	if (strlen(method) < line->lengths[LINE_METHOD]) {
		const uint32_t text = add_text(graph, line, LINE_METHOD);

		method = graph->texts + text;
	}
	return graph_add_site(graph, line->texts[LINE_FILE], line->numbers[LINE_LINE], method);
}

static uint32_t add_kind(struct graph *graph, const struct dump_line *line)
{
	char kind[2 * LINE_TEXT_SIZE];
	char *end = stpcpy(kind, line->texts[LINE_TYPE]);

	if (line->lengths[LINE_DETAIL])
		strcpy(stpcpy(end, " "), line->texts[LINE_DETAIL]);
	return intern_text(&graph->kinds, kind);
}

static void set_type(struct graph *graph, struct node *node, const struct dump_line *line)
{
	if (is(line, LINE_TYPE, "STRING") || is(line, LINE_TYPE, "SYMBOL")) {
		node->type = NODE_STRING;
		node->text = add_value(graph, line);
	} else if (is(line, LINE_TYPE, "ARRAY") || is(line, LINE_TYPE, "HASH")) {
		node->type = NODE_COLLECTION;
		node->text = line->numbers[LINE_LENGTH];
	} else if (is(line, LINE_TYPE, "IMEMO") || is(line, LINE_TYPE, "ICLASS")) {
		node->type = NODE_INTERNAL;
	} else if (is(line, LINE_TYPE, "CLASS") || is(line, LINE_TYPE, "MODULE")) {
		node->type = is(line, LINE_TYPE, "CLASS") ? NODE_CLASS : NODE_MODULE;
		node->text = add_text(graph, line, LINE_NAME);
		node->singleton = !!line->numbers[LINE_SINGLETON];
	} else {
		node->type = NODE_OTHER;
	}
}

/* The line's references are the graph's edges from @first_edge on. */
static struct node new_node(struct graph *graph, const struct dump_line *line, uint32_t first_edge)
{
	const uint32_t count = graph->nr_edges - first_edge;

	for (uint32_t i = 1; i <= count && i <= line->numbers[LINE_SCANNED]; i++)
		graph->edges[graph->nr_edges - i].scanned = true;
	return (struct node){
		.first_edge = first_edge,
		.nr_edges = count,
		.unknown = !!line->numbers[LINE_UNKNOWN],
	};
}

static bool add_object(struct loader *loader, const struct dump_line *line, uint32_t first_edge)
{
	struct graph *graph = loader->graph;
	struct node node = new_node(graph, line, first_edge);
	const uint32_t kind = add_kind(graph, line);
	uint32_t number;

	if (!is_object_address(line->numbers[LINE_ADDRESS]) || kind >= GRAPH_MAX_KINDS ||
	    line->numbers[LINE_MEMSIZE] >> GRAPH_BYTES_BITS)
		return false;
	number = graph_node(graph, line->numbers[LINE_ADDRESS]);
	if (graph->nodes[number].type != NODE_MISSING)
		return false;

	node.kind = kind;
	node.bytes = line->numbers[LINE_MEMSIZE];
	set_type(graph, &node, line);
	if (line->lengths[LINE_FILE])
		node.site = add_site(graph, line);
	/* Ruby leaves it out of the references. For an imemo it gives whatever word is there. */
	if (is_object_address(line->numbers[LINE_CLASS])) {
		node.group = graph_node(graph, line->numbers[LINE_CLASS]);
		graph_add_edge(graph, node.group,
			       is(line, LINE_TYPE, "IMEMO") ? 0 : loader->class_edge);
		node.nr_edges++;
	}
	graph->nodes[number] = node;
	loader->nr_objects++;
	loader->nr_traced += line->has_generation;
	return true;
}

static uint32_t add_root_node(struct loader *loader, struct node node, uint32_t kind)
{
	const uint32_t number = graph_node(loader->graph, 2ULL * loader->nr_roots + 1);

	node.type = NODE_ROOT;
	node.text = kind;
	loader->graph->nodes[number] = node;
	array_append(loader->roots, loader->nr_roots, number);
	return number;
}

static void add_root(struct loader *loader, const struct dump_line *line, uint32_t first_edge)
{
	struct graph *graph = loader->graph;

	if (is(line, LINE_ROOT, DUMP_FIRST_ROOT)) {
		loader->ours = true;
		graph->pid = line->numbers[LINE_PID];
		graph->start_ns = line->numbers[LINE_TIME];
	} else if (is(line, LINE_ROOT, DUMP_LAST_ROOT)) {
		loader->ended = true;
		graph->end_ns = line->numbers[LINE_TIME];
		loader->complete = line->numbers[LINE_COMPLETE];
		loader->nr_written = line->numbers[LINE_OBJECTS];
		loader->noted = line->lengths[LINE_NOTE];
		if (line->lengths[LINE_NOTE] && !loader->source->live)
			say("%s: %s", graph->name, line->texts[LINE_NOTE]);
	} else {
		add_root_node(loader, new_node(graph, line, first_edge),
			      add_text(graph, line, LINE_ROOT));
	}
}

static bool add_line(struct loader *loader, const char *text, size_t len)
{
	const uint32_t first_edge = loader->graph->nr_edges;
	const struct dump_line *line = line_parse(loader->parser, text, len);

	if (!line || graph_size(loader->graph) >= GRAPH_MAX_NODES)
		return false;
	if (is(line, LINE_TYPE, "ROOT"))
		add_root(loader, line, first_edge);
	else if (is(line, LINE_TYPE, "SHAPE"))
		loader->nr_shapes++;
	else if (!is(line, LINE_TYPE, "NONE") && !is(line, LINE_TYPE, "ZOMBIE"))
		return add_object(loader, line, first_edge);
	return true;
}

/* The copy gets an entry as it was understood. */
static bool add_entry(struct loader *loader, const char *text, size_t len)
{
	char *mended = !loader->ours && is_as_ruby_wrote(text) ? mend(text, &len) : NULL;
	const bool added = add_line(loader, mended ?: text, len);

	if (added && loader->source->copy)
		fwrite(mended ?: text, 1, len, loader->source->copy);
	free(mended);
	return added;
}

static void skip_line(struct loader *loader, const char *text, size_t len)
{
	if (loader->source->copy)
		fwrite(text, 1, len, loader->source->copy);
	if (strspn(text, "\r\n") >= len)
		return;
	if (text[len - 1] != '\n')
		loader->cut = true;
	else if (!loader->nr_damaged++)
		loader->first_damaged = loader->nr_lines;
}

/* What was joined to an entry may be no name, but noise that got into the file. */
static void take_entry(struct loader *loader, const struct entry *entry)
{
	const char *const end = entry->text + entry->len;
	const bool added = add_entry(loader, entry->text, entry->len);

	for (const char *line = entry->text, *next; line < end; line = next) {
		next = memchr(line, '\n', end - line);
		next = next ? next + 1 : end;
		loader->nr_lines++;
		if (!added && (next - line == entry->len || !add_entry(loader, line, next - line)))
			skip_line(loader, line, next - line);
	}
}

static void read_entries(struct loader *loader)
{
	struct entries entries = { .in = loader->source->in, .error = loader->error };
	struct progress progress = progress_start("reading the dump");
	const int fd = loader->source->fd;
	const struct entry *entry;
	struct stat file = {};

	fstat(fd, &file);
	loader->parser = line_parser_new(loader->graph);
	for (uint64_t i = 1; (entry = entries_next(&entries, !loader->ours)); i++) {
		take_entry(loader, entry);
		if (file.st_size && !(i % ENTRIES_PER_PROGRESS))
			progress_show(&progress, lseek(fd, 0, SEEK_CUR), file.st_size);
	}
	loader->error = entries.error;
	progress_end(&progress);
	line_parser_free(loader->parser);
	entries_free(&entries);
}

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

/*
 * Gives graph->outside an edge to the fewest objects from which all that no root reaches can be
 * reached. Nothing in the dump holds those, but for a cycle that they are part of.
 */
/* No flood starts where an earlier one has been, so only a later one can make it needless. */
static void outside_link(struct graph *graph)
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

static void link_roots(const struct loader *loader)
{
	struct graph *graph = loader->graph;

	graph->nodes[TOP_NODE].first_edge = graph->nr_edges;
	graph->nodes[TOP_NODE].nr_edges = loader->nr_roots;
	for (uint32_t i = 0; i < loader->nr_roots; i++)
		graph_add_edge(graph, loader->roots[i], 0);
}

static uint64_t count_missing(const struct graph *graph)
{
	uint64_t count = 0;

	for (const struct node *node = graph->nodes; node < graph->nodes + graph_size(graph);
	     node++) {
		if (node->type == NODE_INTERNAL)
			continue;
		for_each_edge(edge, graph, node)
			count += graph->nodes[edge->to].type == NODE_MISSING;
	}
	return count;
}

static enum load_status judge_recent(const char *name)
{
	say("%s is a partial dump, as from dump_all(since:), and cannot tell what the rest of the heap holds; for that, dump all of it",
	    name);
	return LOAD_RECENT;
}

static enum load_status judge(const struct loader *loader)
{
	const char *name = loader->graph->name;
	const uint64_t missing = loader->ours ? 0 : count_missing(loader->graph);
	const bool lacks_some = !loader->ours && (!loader->nr_roots || missing > MAX_MISSING);
	const struct number count = spell_count(loader->nr_objects);

	if (loader->error == UNZIP_CUT || loader->error == UNZIP_CORRUPT)
		say("%s cannot be read beyond %s objects: %s; copy it again, or make a new one",
		    name, count.text, unzip_failure(loader->error));
	else if (loader->error)
		say("cannot read %s: %s; name a heap dump that you can read", name,
		    strerror(loader->error));
	else if (!loader->nr_objects && !loader->ours)
		say("%s has no objects, so it is no heap dump%s" REMEDY, name,
		    loader->nr_shapes ? UNTRACED : "");
	else if (loader->nr_damaged)
		say("%s is damaged: %s of its lines cannot be used, first line %" PRIu64 REMEDY,
		    name, spell_count(loader->nr_damaged).text, loader->first_damaged);
	else if (loader->cut || loader->ours != loader->ended)
		say("%s was cut short after %s objects" REMEDY, name, count.text);
	else if (lacks_some && loader->nr_traced == loader->nr_objects)
		return judge_recent(name);
	else if (lacks_some && !loader->nr_roots)
		say("%s was cut short, or is of part of a heap: it has no roots" REMEDY, name);
	else if (lacks_some)
		say("%s was cut short, or is of part of a heap: %s references lead out of it" REMEDY,
		    name, spell_count(missing).text);
	else if (loader->nr_objects < loader->nr_written)
		say("%s is of part of a heap: it has %s of the %s objects that were dumped" REMEDY,
		    name, count.text, spell_count(loader->nr_written).text);
	else if (!loader->ours || loader->complete)
		return LOAD_WHOLE;
	else if (!loader->noted)
		say("%s does not say that it is complete" REMEDY, name);
	return loader->nr_objects ? LOAD_PART : LOAD_NOTHING;
}

enum load_status graph_load(struct graph *graph, const struct dump_source *source)
{
	struct loader loader = { .graph = graph, .source = source };
	const int first = ungetc(getc(source->in), source->in);
	enum load_status status;

	/* Before any line is read, since other files need not have lines. */
	loader.error = ferror(source->in) ? errno : 0;
	if (first != '{' && !loader.error) {
		say("%s is %s" REMEDY, graph->name, first == EOF ? "empty" : "not a heap dump");
		return LOAD_NOTHING;
	}
	loader.class_edge = graph_add_text(graph, "(class)", strlen("(class)"));
	read_entries(&loader);
	status = judge(&loader);
	if (status != LOAD_WHOLE)
		graph->outside = add_root_node(&loader, (struct node){},
					       graph_add_text(graph, OUTSIDE, strlen(OUTSIDE)));
	link_roots(&loader);
	free(loader.roots);
	if (is_partial(graph))
		outside_link(graph);
	graph_group(graph);
	return status;
}
