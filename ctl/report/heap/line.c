// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses one line of a heap dump. */
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "lib/json.h"
#include "lib/text.h"
#include "report/heap/line.h"

enum key_kind {
	KEY_OTHER,
	KEY_TEXT,
	KEY_NUMBER, /* or a boolean */
	KEY_ADDRESS,
	KEY_REFERENCES,
	KEY_NAMES,
	KEY_GENERATION,
};

struct key {
	const char *name;
	size_t len;
	enum key_kind kind;
	int index;
};

#define KEY(name, kind, index)                      \
	{                                           \
		name, sizeof(name) - 1, kind, index \
	}

/* The commonest first, and last the one that stands for all others. */
static const struct key keys[] = {
	KEY("address", KEY_ADDRESS, LINE_ADDRESS),
	KEY("type", KEY_TEXT, LINE_TYPE),
	KEY("class", KEY_ADDRESS, LINE_CLASS),
	KEY("memsize", KEY_NUMBER, LINE_MEMSIZE),
	KEY("references", KEY_REFERENCES, 0),
	KEY("reference_names", KEY_NAMES, 0),
	KEY("value", KEY_TEXT, LINE_VALUE),
	KEY("length", KEY_NUMBER, LINE_LENGTH),
	KEY("size", KEY_NUMBER, LINE_LENGTH),
	KEY("imemo_type", KEY_TEXT, LINE_DETAIL),
	KEY("struct", KEY_TEXT, LINE_DETAIL),
	KEY("file", KEY_TEXT, LINE_FILE),
	KEY("line", KEY_NUMBER, LINE_LINE),
	KEY("method", KEY_TEXT, LINE_METHOD),
	KEY("generation", KEY_GENERATION, 0),
	KEY("name", KEY_TEXT, LINE_NAME),
	KEY("real_class_name", KEY_TEXT, LINE_NAME),
	KEY("singleton", KEY_NUMBER, LINE_SINGLETON),
	KEY("references_scanned", KEY_NUMBER, LINE_SCANNED),
	KEY("references_unknown", KEY_NUMBER, LINE_UNKNOWN),
	KEY("root", KEY_TEXT, LINE_ROOT),
	KEY("note", KEY_TEXT, LINE_NOTE),
	KEY("pid", KEY_NUMBER, LINE_PID),
	KEY("time_ns", KEY_NUMBER, LINE_TIME),
	KEY("complete", KEY_NUMBER, LINE_COMPLETE),
	KEY("objects", KEY_NUMBER, LINE_OBJECTS),
	KEY("", KEY_OTHER, 0),
};

#define OTHER_KEY (&keys[ARRAY_SIZE(keys) - 1])

struct line_parser {
	yajl_handle yajl;
	struct graph *graph;
	const struct key *key;
	unsigned int depth;
	unsigned int nr_objects; /* that have ended on this line */
	uint32_t next_named; /* an edge */
	struct dump_line line;
};

static int on_key(void *data, const unsigned char *name, size_t len)
{
	struct line_parser *parser = data;
	const struct key *key = parser->depth == 1 ? keys : OTHER_KEY;

	while (key != OTHER_KEY && (key->len != len || memcmp(key->name, name, len)))
		key++;
	parser->key = key;
	return true;
}

static void name_edge(struct line_parser *parser, uint64_t name, bool is_index)
{
	struct edge *edge;

	if (parser->next_named == parser->graph->nr_edges)
		return;
	edge = &parser->graph->edges[parser->next_named++];
	if (name < GRAPH_MAX_NAME) {
		edge->name = name;
		edge->is_index = is_index;
	}
}

static bool add_edge(struct graph *graph, const char *text, size_t len)
{
	uint64_t address;

	if (!address_parse(text, len, &address) || graph->nr_edges >= GRAPH_MAX_EDGES ||
	    graph_size(graph) >= GRAPH_MAX_NODES || !is_object_address(address))
		return false;
	graph_add_edge(graph, graph_node(graph, address), 0);
	return true;
}

static int on_string(void *data, const unsigned char *bytes, size_t len)
{
	struct line_parser *parser = data;
	struct dump_line *line = &parser->line;
	const char *text = (const char *)bytes;
	const int index = parser->key->index;

	switch (parser->key->kind) {
	case KEY_TEXT:
		line->lengths[index] = len < LINE_TEXT_SIZE ? len : LINE_TEXT_SIZE - 1;
		*(char *)mempcpy(line->texts[index], text, line->lengths[index]) = '\0';
		return true;
	case KEY_ADDRESS:
		return address_parse(text, len, &line->numbers[index]);
	case KEY_REFERENCES:
		return add_edge(parser->graph, text, len);
	case KEY_NAMES:
		name_edge(parser, len ? graph_add_text(parser->graph, text, len) : 0, false);
		return true;
	default:
		return true;
	}
}

static int take_number(struct line_parser *parser, uint64_t number)
{
	if (parser->key->kind == KEY_NUMBER)
		parser->line.numbers[parser->key->index] = number;
	else if (parser->key->kind == KEY_NAMES)
		name_edge(parser, number, true);
	else if (parser->key->kind == KEY_GENERATION)
		parser->line.has_generation = true;
	return true;
}

/* yajl's own conversion would refuse the whole line for a number that is of no interest. */
static int on_number(void *data, const char *text, size_t len)
{
	uint64_t number = 0;

	for (size_t i = 0; i < len && text[i] >= '0' && text[i] <= '9'; i++)
		number = 10 * number + text[i] - '0';
	return take_number(data, number);
}

static int on_boolean(void *data, int value)
{
	return take_number(data, value);
}

static int on_start(void *data)
{
	struct line_parser *parser = data;

	parser->depth++;
	return true;
}

static int on_end(void *data)
{
	struct line_parser *parser = data;

	parser->nr_objects += !--parser->depth;
	parser->key = OTHER_KEY;
	return true;
}

static void restart(struct line_parser *parser)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_start,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
	};
	yajl_alloc_funcs memory = json_memory;

	if (parser->yajl)
		yajl_free(parser->yajl);
	parser->yajl = yajl_alloc(&callbacks, &memory, parser);
	yajl_config(parser->yajl, yajl_allow_multiple_values, 1);
	/* Ruby writes the names of classes and files as they are. */
	yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
	parser->key = OTHER_KEY;
	parser->depth = 0;
}

struct line_parser *line_parser_new(struct graph *graph)
{
	struct line_parser *parser = xzalloc(sizeof(*parser));

	parser->graph = graph;
	restart(parser);
	return parser;
}

void line_parser_free(struct line_parser *parser)
{
	yajl_free(parser->yajl);
	free(parser);
}

const struct dump_line *line_parse(struct line_parser *parser, const char *text, size_t len)
{
	struct dump_line *line = &parser->line;

	memset(line, 0, offsetof(struct dump_line, texts));
	for (int i = 0; i < NR_LINE_TEXTS; i++)
		line->texts[i][0] = '\0';
	parser->next_named = parser->graph->nr_edges;
	parser->nr_objects = 0;

	if (yajl_parse(parser->yajl, (const unsigned char *)text, len) == yajl_status_ok &&
	    parser->nr_objects == 1 && !parser->depth && line->lengths[LINE_TYPE])
		return line;
	restart(parser);
	return NULL;
}
