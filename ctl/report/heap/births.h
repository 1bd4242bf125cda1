/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the alloc record of each object of a dump in a capture. */
#ifndef RPROF_REPORT_HEAP_BIRTHS_H
#define RPROF_REPORT_HEAP_BIRTHS_H

#include "capture/capture.h"
#include "report/heap/graph.h"

struct birth {
	const char *file;
	const char *method;
	int32_t line;
	uint32_t generation;
};

/* A zeroed one is empty. */
struct births {
	struct capture capture;
	struct pair_table keys; /* of (stack, generation); numbers the list */
	struct birth *list;
	uint32_t *by_node; /* a number in the list plus one, or 0 */
};

/* Sets the sites of @graph's nodes too. Returns an exit status, and prints why. */
int births_read(struct births *births, struct graph *graph, FILE *in, const char *name);
void births_free(struct births *births);

/* NULL if it is not known. */
const struct birth *birth_of(const struct births *births, uint32_t node);

#endif
