/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A heap dump in memory: a node for each object and each kind of root, and their edges. */
#ifndef RPROF_REPORT_HEAP_GRAPH_H
#define RPROF_REPORT_HEAP_GRAPH_H

#include <inttypes.h>

#include "lib/heap_format.h"
#include "report/heap/index.h"

#define NO_NODE ADDRESS_UNKNOWN
/* The node that has an edge to each kind of root. */
#define TOP_NODE 0

/* Some 40 GB of Ruby objects, and well inside 32 bits. */
#define GRAPH_MAX_NODES (1U << 30)
#define GRAPH_MAX_EDGES (1U << 31)
/* Of an array's indices, and of the bytes of all texts. Edges beyond it have no name. */
#define GRAPH_MAX_NAME (1U << 30)
/* Longer than any name that a person wrote. Longer texts are cut. */
#define GRAPH_MAX_TEXT 1024
#define GRAPH_BYTES_BITS 40
#define GRAPH_MAX_KINDS (1U << 16)

/* What a node's text is depends on this. */
enum node_type {
	NODE_MISSING, /* referred to, but not in the dump */
	NODE_ROOT, /* its kind */
	NODE_CLASS, /* its name or, if it is a singleton, its real class's */
	NODE_MODULE,
	NODE_STRING, /* the start of its value */
	NODE_COLLECTION, /* no text, but its length */
	NODE_INTERNAL, /* it has no class, whatever the dump says */
	NODE_OTHER,
};

struct node {
	uint64_t bytes : GRAPH_BYTES_BITS;
	uint64_t kind : 16; /* as "ARRAY", or "IMEMO iseq" */
	uint64_t type : 3;
	uint64_t singleton : 1;
	uint64_t unknown : 1; /* it may have more references than the dump lists */
	uint32_t first_edge;
	uint32_t nr_edges;
	uint32_t group; /* its class; a node until the graph is loaded, then one of its groups */
	uint32_t text;
	uint32_t site; /* where it was allocated, plus one; 0 if that is not known */
} __attribute__((__packed__, __aligned__(4)));

struct edge {
	uint32_t to;
	uint32_t name : 30; /* a text, or an index */
	uint32_t is_index : 1;
	uint32_t scanned : 1; /* a word that looks like a reference, and may be none */
};

#define TEXT_CACHE_SIZE 16384

struct cached_text {
	uint32_t text;
	uint32_t check; /* its length, and more of its hash */
};

struct graph {
	const char *name; /* for messages */
	uint32_t pid; /* these three are 0 in a dump that Ruby wrote */
	uint64_t start_ns, end_ns;
	bool has_resident;
	struct resident resident;
	uint32_t outside; /* the root for the rest of the heap; NO_NODE in a whole dump */
	struct address_index index; /* numbers the nodes */
	struct node *nodes;
	struct edge *edges;
	uint32_t nr_edges;
	struct string_table kinds, groups, sites;

	char *texts; /* each ends in a NUL, and text 0 is none */
	size_t texts_len, texts_room;
	struct cached_text text_cache[TEXT_CACHE_SIZE];
};

#define for_each_edge(edge, graph, node)                                    \
	for (const struct edge *edge = (graph)->edges + (node)->first_edge, \
			       *const edge##_end = edge + (node)->nr_edges; \
	     edge < edge##_end; edge++)

static inline uint32_t graph_size(const struct graph *graph)
{
	return graph->index.count;
}

/* Then an object that no root reaches may well be alive, and so may one that is missing. */
static inline bool is_partial(const struct graph *graph)
{
	return graph->outside != NO_NODE;
}

static inline bool is_object(const struct node *node)
{
	return node->type > NODE_ROOT;
}

/* The roots' nodes have the other addresses. */
static inline bool is_object_address(uint64_t address)
{
	return address && !(address & 1);
}

struct graph *graph_new(const char *name);
void graph_free(struct graph *graph);

/* graph_node(), where the index has guessed wrong. */
uint32_t graph_intern(struct graph *graph, uint64_t address);

/* Makes the node, as a missing one, if there is none. That may move all nodes. */
static inline uint32_t graph_node(struct graph *graph, uint64_t address)
{
	const uint32_t guess = index_guess(&graph->index, address);

	return graph->index.addresses[guess] == address ? guess : graph_intern(graph, address);
}

/* NO_NODE unless the dump has an object there. */
uint32_t graph_object(const struct graph *graph, uint64_t address);

uint32_t graph_add_text(struct graph *graph, const char *bytes, size_t len);

/* Adds an edge after the last. A node's edges must be added together. */
static inline struct edge *graph_add_edge(struct graph *graph, uint32_t to, uint32_t name)
{
	struct edge *edge;

	graph->edges = array_make_room(graph->edges, graph->nr_edges, sizeof(*edge));
	edge = memset(&graph->edges[graph->nr_edges++], 0, sizeof(*edge));
	edge->to = to;
	if (name)
		edge->name = name;
	return edge;
}

/* The same, to the object at @address. NULL if none can be there, or the graph is full. */
static inline struct edge *graph_refer(struct graph *graph, uint64_t address)
{
	if (!is_object_address(address) || graph->nr_edges >= GRAPH_MAX_EDGES ||
	    graph_size(graph) >= GRAPH_MAX_NODES)
		return NULL;
	return graph_add_edge(graph, graph_node(graph, address), 0);
}

static inline void edge_set_index(struct edge *edge, uint64_t index)
{
	if (index < GRAPH_MAX_NAME) {
		edge->name = index;
		edge->is_index = true;
	}
}

/* Spells a place in the code as every query shows it, and returns what a node's site is set to. */
uint32_t graph_add_site(struct graph *graph, const char *file, int64_t line, const char *method);

/* How the name of a group ends if the dump has only the address of its class. */
#define CLASS_BY_ADDRESS " of class %#" PRIx64 ")"

/* Gives each object the group that is named after its class. */
void graph_group(struct graph *graph);

#endif
