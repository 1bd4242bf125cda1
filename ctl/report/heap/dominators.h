/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each object keeps alive: the bytes that no root could reach without it. */
#ifndef RPROF_REPORT_HEAP_DOMINATORS_H
#define RPROF_REPORT_HEAP_DOMINATORS_H

#include "report/heap/paths.h"

/* The nodes that a root reaches are ranked so that each comes after its dominator. */
struct dominators {
	uint32_t count;
	uint32_t *rank; /* by node; NO_NODE if no root reaches it */
	/* By rank. */
	uint32_t *node;
	uint32_t *dominator; /* the nearest, as a rank */
	uint64_t *retained;
};

struct dominators dominators_find(const struct graph *graph, const struct paths *paths);
void dominators_free(struct dominators *tree);

#endif
