// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A heap dump in memory. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/words.h"
#include "report/heap/graph.h"

#define NUL_AS_TEXT "\\x00"

struct graph *graph_new(const char *name)
{
	struct graph *graph = xzalloc(sizeof(*graph));

	graph->name = name;
	graph->outside = NO_NODE;
	graph->texts_room = 2 * GRAPH_MAX_TEXT * sizeof(NUL_AS_TEXT);
	graph->texts = xzalloc(graph->texts_room);
	graph->texts_len = 1;
	graph->edges = xzalloc(sizeof(*graph->edges));
	index_init(&graph->index);
	graph->nodes = xzalloc(sizeof(*graph->nodes));
	graph->nodes[TOP_NODE].type = NODE_ROOT;
	return graph;
}

void graph_free(struct graph *graph)
{
	index_free(&graph->index);
	string_table_free(&graph->kinds);
	string_table_free(&graph->groups);
	string_table_free(&graph->sites);
	free(graph->nodes);
	free(graph->edges);
	free(graph->texts);
	free(graph);
}

uint32_t graph_intern(struct graph *graph, uint64_t address)
{
	uint32_t count = graph_size(graph);
	const uint32_t number = index_intern(&graph->index, address);

	if (number == count)
		array_append(graph->nodes, count, (struct node){ .type = NODE_MISSING });
	return number;
}

uint32_t graph_object(const struct graph *graph, uint64_t address)
{
	const uint32_t number = index_find(&graph->index, address);

	return number != NO_NODE && is_object(&graph->nodes[number]) ? number : NO_NODE;
}

static uint64_t text_hash(const char *bytes, size_t len)
{
	uint64_t hash = len;

	if (len < sizeof(hash)) {
		while (len--)
			hash = hash << 8 | (unsigned char)bytes[len];
	} else {
		for (size_t at = 0; at + sizeof(hash) < len; at += sizeof(hash))
			hash = (hash ^ word_at(bytes + at)) * GOLDEN_RATIO_64;
		hash = (hash ^ hash >> 32) + word_at(bytes + len - sizeof(hash));
	}
	return (hash ^ hash >> 32) * GOLDEN_RATIO_64;
}

/* 0 if there is no room. */
static __attribute__((__noinline__)) uint32_t append_text(struct graph *graph, const char *bytes,
							  size_t len)
{
	const uint32_t text = graph->texts_len;
	char *end;

	if (graph->texts_len + GRAPH_MAX_TEXT * sizeof(NUL_AS_TEXT) > graph->texts_room) {
		if (2 * graph->texts_room > GRAPH_MAX_NAME)
			return 0;
		graph->texts_room *= 2;
		graph->texts = xreallocarray(graph->texts, graph->texts_room, 1);
	}
	end = graph->texts + graph->texts_len;
	for (const char *nul; (nul = memchr(bytes, '\0', len)); bytes = nul + 1) {
		end = stpcpy(mempcpy(end, bytes, nul - bytes), NUL_AS_TEXT);
		len -= nul + 1 - bytes;
	}
	end = mempcpy(end, bytes, len);
	*end++ = '\0';
	graph->texts_len = end - graph->texts;
	return text;
}

/* A table of all texts would outweigh them. The cache finds those that repeat often. */
uint32_t graph_add_text(struct graph *graph, const char *bytes, size_t len)
{
	const size_t kept = len < GRAPH_MAX_TEXT ? len : GRAPH_MAX_TEXT;
	const uint64_t hash = text_hash(bytes, kept);
	const uint32_t check = (uint32_t)(hash >> 32) << 16 | kept;
	struct cached_text *cached = &graph->text_cache[(hash >> 48) % TEXT_CACHE_SIZE];

	if (cached->check != check || !cached->text ||
	    memcmp(graph->texts + cached->text, bytes, kept))
		*cached = (struct cached_text){ append_text(graph, bytes, kept), check };
	return cached->text;
}

/* Frees @text. */
static uint32_t intern_owned(struct string_table *table, char *text)
{
	const uint32_t number = intern_text(table, text);

	free(text);
	return number;
}

uint32_t graph_add_site(struct graph *graph, const char *file, int64_t line, const char *method)
{
	const char *in = *method ? " in " : "";
	char *text = line ? xasprintf("%s:%" PRId64 "%s%s", file, line, in, method) :
			    xasprintf("%s%s%s", file, in, method);

	return intern_owned(&graph->sites, text) + 1;
}

/* An object of one of these kinds is an instance of that class, or else of a subclass. */
static const char *const core_classes[][2] = {
	{ "STRING", "String" },
	{ "ARRAY", "Array" },
	{ "HASH", "Hash" },
	{ "SYMBOL", "Symbol" },
	{ "REGEXP", "Regexp" },
	{ "MATCH", "MatchData" },
	{ "FLOAT", "Float" },
	{ "BIGNUM", "Integer" },
	{ "RATIONAL", "Rational" },
	{ "COMPLEX", "Complex" },
	{ "FILE", "IO" },
	{ "DATA proc", "Proc" },
	{ "DATA binding", "Binding" },
	{ "DATA time", "Time" },
	{ "DATA VM/thread", "Thread" },
	{ "DATA fiber", "Fiber" },
	{ "DATA mutex", "Thread::Mutex" },
	{ "DATA set", "Set" },
};

/* The caller frees the name. */
static char *group_name(const struct graph *graph, const struct node *node, bool has_class)
{
	const struct node *class = &graph->nodes[node->group];
	const char *kind = graph->kinds.strings[node->kind];

	if (!has_class)
		return xasprintf("(%s%s)", node->type == NODE_INTERNAL ? "" : "hidden ", kind);
	if (class->type == NODE_CLASS)
		return xstrdup(class->text ? graph->texts + class->text : "(anonymous class)");
	for (size_t i = 0; i < ARRAY_SIZE(core_classes); i++)
		if (!strcmp(kind, core_classes[i][0]))
			return xstrdup(core_classes[i][1]);
	return xasprintf("(%s" CLASS_BY_ADDRESS, kind, graph->index.addresses[node->group]);
}

void graph_group(struct graph *graph)
{
	/* Each holds a group plus one. */
	uint32_t *by_class = xzalloc(graph_size(graph) * sizeof(*by_class));
	uint32_t *by_kind = xzalloc(GRAPH_MAX_KINDS * sizeof(*by_kind));

	for (struct node *node = graph->nodes; node < graph->nodes + graph_size(graph); node++) {
		const bool has_class = node->group != TOP_NODE && node->type != NODE_INTERNAL;
		uint32_t *known = has_class ? &by_class[node->group] : &by_kind[node->kind];

		if (!is_object(node))
			continue;
		/* Older dumps do not say whose a singleton class is, and every class has one. */
		if (node->type == NODE_CLASS || node->type == NODE_MODULE) {
			node->group = intern_text(&graph->groups,
						  node->type == NODE_CLASS ? "Class" : "Module");
			continue;
		}
		if (!*known)
			*known = 1 +
				 intern_owned(&graph->groups, group_name(graph, node, has_class));
		node->group = *known - 1;
	}
	free(by_class);
	free(by_kind);
}
