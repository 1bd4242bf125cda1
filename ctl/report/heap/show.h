/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Prints objects, edges and paths, with a dump's texts made safe for a terminal. */
#ifndef RPROF_REPORT_HEAP_SHOW_H
#define RPROF_REPORT_HEAP_SHOW_H

#include "report/heap/census.h"

void show_text(FILE *out, const char *text);

/* What users call a kind of root. */
const char *root_title(const struct graph *graph, uint32_t root);

/* "Array of 5,000", or a kind of root. */
void show_node(FILE *out, const struct graph *graph, uint32_t number);

/* A line: the address, the above, and the edge that goes with it, if any. */
void show_row(FILE *out, const struct graph *graph, uint32_t number, const struct edge *edge);

/* The names along the path to @to, with arrows between them, then a row for each object on it. */
void show_path_in_full(FILE *out, const struct graph *graph, const struct paths *paths,
		       uint32_t to);

/* The nodes in @ranking with their paths. Their weights are bytes, and get @sign in front. */
void show_holder_table(FILE *out, const struct graph *graph, const struct paths *paths,
		       const struct ranking *ranking, const char *sign);

/* A line on what it means that an object has no path. */
void show_unreached(FILE *out, const struct graph *graph);

#endif
