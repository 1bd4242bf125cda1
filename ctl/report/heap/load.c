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
#include "lib/progress.h"
#include "report/heap/entries.h"
#include "report/heap/graph.h"
#include "report/heap/line.h"
#include "report/heap/load.h"
#include "report/heap/mend.h"
#include "report/heap/outside.h"
#include "report/heap/packed.h"
#include "report/print/print.h"

#define ENTRIES_PER_PROGRESS 4096
/* A whole dump of Ruby's lacks a few objects that others refer to, such as the one it went to. */
#define MAX_MISSING 16

#define OUTSIDE "(outside the dump)"
#define REMEDY "; make a new one with: rprofctl heap dump -p PID -o FILE"
#define UNTRACED "; dump_all(since:) writes only objects whose allocation was traced"

#define KIND_CACHE_SIZE 256
#define SITE_CACHE_SIZE 4096

/* What a line's type and detail have been found to mean. */
struct known_kind {
	uint32_t number;
	uint16_t type_len, detail_len;
	enum node_type type; /* NODE_MISSING for a line that is neither a root nor an object */
};

/* The same for its file, line and method, the first and the last as texts of the graph. */
struct known_site {
	uint32_t file, method, site;
	uint64_t line;
};

struct loader {
	struct graph *graph;
	const struct dump_source *source;
	uint32_t class_edge; /* its name */
	uint32_t *roots;
	uint32_t nr_roots;
	uint64_t nr_lines, nr_objects, nr_shapes, nr_damaged, first_damaged;
	uint64_t nr_traced; /* objects with a generation */
	uint64_t nr_written; /* objects, by the last line */
	int error;
	bool ours, ended, complete, noted, cut;
	struct dump_line line;
	struct known_kind kinds[KIND_CACHE_SIZE];
	struct known_site sites[SITE_CACHE_SIZE];
};

static bool is(const struct dump_line *line, enum line_text which, const char *text)
{
	return line->lengths[which] == strlen(text) && !strcmp(line->texts[which], text);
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

/* Spelling a site takes longer than all the rest of its line. */
static uint32_t add_site(struct loader *loader, const struct dump_line *line)
{
	struct graph *graph = loader->graph;
	const uint32_t file = add_text(graph, line, LINE_FILE);
	const uint32_t method = add_text(graph, line, LINE_METHOD);
	const uint64_t number = line->numbers[LINE_LINE];
	struct known_site *known = &loader->sites[(file + 31 * method + number) % SITE_CACHE_SIZE];

	/* The graph's texts spell out a NUL, and are cut sooner than a path may be. */
	if (!file || line->lengths[LINE_FILE] >= GRAPH_MAX_TEXT || known->file != file ||
	    known->method != method || known->line != number)
		*known = (struct known_site){
			.file = file,
			.method = method,
			.line = number,
			.site = graph_add_site(graph, line->texts[LINE_FILE], number,
					       graph->texts + method),
		};
	return known->site;
}

static enum node_type type_of(const struct dump_line *line)
{
	static const struct {
		const char *name;
		enum node_type type;
	} types[] = {
		{ "STRING", NODE_STRING },    { "SYMBOL", NODE_STRING },
		{ "ARRAY", NODE_COLLECTION }, { "HASH", NODE_COLLECTION },
		{ "IMEMO", NODE_INTERNAL },   { "ICLASS", NODE_INTERNAL },
		{ "CLASS", NODE_CLASS },      { "MODULE", NODE_MODULE },
		{ "ROOT", NODE_ROOT },	      { "SHAPE", NODE_MISSING },
		{ "NONE", NODE_MISSING },     { "ZOMBIE", NODE_MISSING },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (is(line, LINE_TYPE, types[i].name))
			return types[i].type;
	return NODE_OTHER;
}

static const struct known_kind *kind_of(struct loader *loader, const struct dump_line *line)
{
	const char *type = line->texts[LINE_TYPE], *detail = line_text(line, LINE_DETAIL);
	const uint16_t type_len = line->lengths[LINE_TYPE], detail_len = line->lengths[LINE_DETAIL];
	const uint32_t hash = type[0] + 5 * type[type_len - 1] + 31 * detail[0] +
			      7 * detail[detail_len / 2] + 61 * detail_len;
	struct known_kind *known = &loader->kinds[hash % KIND_CACHE_SIZE];
	char text[2 * LINE_TEXT_SIZE], *end;

	if (known->type_len == type_len && known->detail_len == detail_len) {
		const char *name = loader->graph->kinds.strings[known->number];

		if (!memcmp(name, type, type_len) &&
		    (!detail_len || !memcmp(name + type_len + 1, detail, detail_len)))
			return known;
	}
	end = mempcpy(text, type, type_len);
	if (detail_len)
		end = mempcpy(stpcpy(end, " "), detail, detail_len);
	*known = (struct known_kind){ intern_string(&loader->graph->kinds, text, end - text),
				      type_len, detail_len, type_of(line) };
	return known;
}

static uint32_t text_of(struct graph *graph, const struct dump_line *line, enum node_type type)
{
	if (type == NODE_STRING)
		return add_value(graph, line);
	if (type == NODE_CLASS || type == NODE_MODULE)
		return add_text(graph, line, LINE_NAME);
	return type == NODE_COLLECTION ? line->numbers[LINE_LENGTH] : 0;
}

/* The line's references are the graph's edges from @first_edge on. */
static __always_inline void take_edges(struct graph *graph, struct node *node,
				       const struct dump_line *line, uint32_t first_edge)
{
	const uint32_t count = graph->nr_edges - first_edge;

	node->first_edge = first_edge;
	node->nr_edges = count;
	if (line->numbers[LINE_UNKNOWN])
		node->unknown = true;
	for (uint32_t i = 0; i < line->numbers[LINE_SCANNED] && i < count; i++)
		graph->edges[graph->nr_edges - 1 - i].scanned = true;
}

static __always_inline bool add_object(struct loader *loader, const struct dump_line *line,
				       const struct known_kind *kind, uint32_t first_edge)
{
	struct graph *graph = loader->graph;
	uint32_t number, class = TOP_NODE;
	struct node *node;

	if (!is_object_address(line->numbers[LINE_ADDRESS]) || kind->number >= GRAPH_MAX_KINDS ||
	    line->numbers[LINE_MEMSIZE] >> GRAPH_BYTES_BITS)
		return false;
	number = graph_node(graph, line->numbers[LINE_ADDRESS]);
	if (graph->nodes[number].type != NODE_MISSING)
		return false;
	if (is_object_address(line->numbers[LINE_CLASS]))
		class = graph_node(graph, line->numbers[LINE_CLASS]);

	node = &graph->nodes[number];
	node->bytes = line->numbers[LINE_MEMSIZE];
	node->kind = kind->number;
	node->type = kind->type;
	node->group = class;
	node->text = text_of(graph, line, kind->type);
	if (line->numbers[LINE_SINGLETON])
		node->singleton = true;
	if (line->lengths[LINE_FILE])
		node->site = add_site(loader, line);
	take_edges(graph, node, line, first_edge);
	/* Ruby leaves it out of the references. For an imemo it gives whatever word is there. */
	if (class != TOP_NODE) {
		graph_add_edge(graph, class,
			       kind->type == NODE_INTERNAL && is(line, LINE_TYPE, "IMEMO") ?
				       0 :
				       loader->class_edge);
		node->nr_edges++;
	}
	loader->nr_objects++;
	loader->nr_traced += line->has_generation;
	return true;
}

static uint32_t add_root_node(struct loader *loader, uint32_t kind)
{
	const uint32_t number = graph_node(loader->graph, 2ULL * loader->nr_roots + 1);

	loader->graph->nodes[number] = (struct node){ .type = NODE_ROOT, .text = kind };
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
		graph->has_resident = line->lengths[LINE_RESIDENT] == sizeof(graph->resident);
		if (graph->has_resident)
			memcpy(&graph->resident, line->texts[LINE_RESIDENT],
			       sizeof(graph->resident));
	} else {
		const uint32_t root = add_root_node(loader, add_text(graph, line, LINE_ROOT));

		take_edges(graph, &graph->nodes[root], line, first_edge);
	}
}

/* Adds the line that has just been read. */
static __always_inline bool add_line(struct loader *loader, const struct known_kind *kind,
				     uint32_t first_edge)
{
	const struct dump_line *line = &loader->line;

	if (graph_size(loader->graph) >= GRAPH_MAX_NODES)
		return false;
	if (kind->type == NODE_ROOT)
		add_root(loader, line, first_edge);
	else if (kind->type == NODE_MISSING)
		loader->nr_shapes += is(line, LINE_TYPE, "SHAPE");
	else
		return add_object(loader, line, kind, first_edge);
	return true;
}

/* The copy gets an entry as it was understood. */
static bool add_entry(struct loader *loader, const char *text, size_t len)
{
	struct graph *graph = loader->graph;
	const uint32_t first_edge = graph->nr_edges;
	bool ok = line_parse(&loader->line, graph, text, len);
	char *mended = NULL;

	if ((!ok || loader->line.may_be_raw) && !loader->ours && is_as_ruby_wrote(text))
		mended = mend(text, &len);
	if (mended) {
		graph->nr_edges = first_edge;
		ok = line_parse(&loader->line, graph, mended, len);
	}
	ok = ok && add_line(loader, kind_of(loader, &loader->line), first_edge);
	if (ok && loader->source->copy)
		fwrite(mended ?: text, 1, len, loader->source->copy);
	free(mended);
	return ok;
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

	if (added && !entry->joined) {
		loader->nr_lines++;
		return;
	}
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
	for (uint64_t i = 1; (entry = entries_next(&entries, !loader->ours)); i++) {
		take_entry(loader, entry);
		if (file.st_size && !(i % ENTRIES_PER_PROGRESS))
			progress_show(&progress, lseek(fd, 0, SEEK_CUR), file.st_size);
	}
	loader->error = entries.error;
	progress_end(&progress);
	entries_free(&entries);
}

static void read_packed(struct loader *loader)
{
	struct packed_input *in = xzalloc(sizeof(*in));
	struct known_kind kinds[UINT8_MAX + 1] = {};
	struct graph *graph = loader->graph;

	in->fd = loader->source->fd;
	for (uint32_t first_edge = 0; line_unpack(&loader->line, graph, in);
	     first_edge = graph->nr_edges) {
		struct known_kind *kind = &kinds[loader->line.kind];

		loader->nr_lines++;
		if (loader->line.lengths[LINE_TYPE])
			*kind = *kind_of(loader, &loader->line);
		if ((!kind->type_len || !add_line(loader, kind, first_edge)) &&
		    !loader->nr_damaged++)
			loader->first_damaged = loader->nr_lines;
	}
	loader->error = in->error;
	free(in);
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

/* Before any line is read, since other files need not have lines. */
static bool starts_as_json(struct loader *loader)
{
	FILE *in = loader->source->in;
	const int first = ungetc(getc(in), in);

	loader->error = ferror(in) ? errno : 0;
	if (first == '{' || loader->error)
		return true;
	say("%s is %s" REMEDY, loader->graph->name, first == EOF ? "empty" : "not a heap dump");
	return false;
}

enum load_status graph_load(struct graph *graph, const struct dump_source *source)
{
	struct loader loader = { .graph = graph, .source = source };
	enum load_status status;

	loader.class_edge = graph_add_text(graph, "(class)", strlen("(class)"));
	if (source->packed)
		read_packed(&loader);
	else if (starts_as_json(&loader))
		read_entries(&loader);
	else
		return LOAD_NOTHING;
	status = judge(&loader);
	if (status != LOAD_WHOLE)
		graph->outside =
			add_root_node(&loader, graph_add_text(graph, OUTSIDE, strlen(OUTSIDE)));
	link_roots(&loader);
	free(loader.roots);
	if (is_partial(graph))
		outside_link(graph);
	graph_group(graph);
	return status;
}
