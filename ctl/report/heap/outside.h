/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the rest of the heap may hold of a partial dump. */
#ifndef RPROF_REPORT_HEAP_OUTSIDE_H
#define RPROF_REPORT_HEAP_OUTSIDE_H

#include "report/heap/graph.h"

/*
 * Gives graph->outside an edge to the fewest objects from which all that no root reaches can be
 * reached. Nothing in the dump holds those, but for a cycle that they are part of.
 */
void outside_link(struct graph *graph);

#endif
