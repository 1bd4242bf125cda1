/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The questions that a heap dump answers. Each returns an exit status, and prints its errors. */
#ifndef RPROF_REPORT_HEAP_QUERY_H
#define RPROF_REPORT_HEAP_QUERY_H

#include "lib/log.h"
#include "report/heap/graph.h"

struct query {
	const struct graph *graph;
	FILE *out;
	const char *subject; /* an address, a class or a kind of root; NULL if none was given */
	bool incoming;
	uint32_t top; /* how many rows; 0 leaves it to the query */
};

int query_roots(const struct query *query);
int query_refs(const struct query *query);
int query_valid(const struct query *query);
int query_why(const struct query *query);
int query_summary(const struct query *query);

/* What a summary of a live process starts with. */
void show_resident(FILE *out, const struct graph *graph);

/* The object that the subject names; NO_NODE, after an error, if there is none. */
uint32_t query_object(const struct query *query);

#endif
