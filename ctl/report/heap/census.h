/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts a graph's objects by class and by site, and finds those that hold the most. */
#ifndef RPROF_REPORT_HEAP_CENSUS_H
#define RPROF_REPORT_HEAP_CENSUS_H

#include "report/heap/dominators.h"

#define DEFAULT_ROWS 20
#define DEFAULT_HOLDERS 10

/* The first three are of the objects that have a path, which in a partial dump all have. */
struct share {
	uint64_t count;
	uint64_t bytes;
	uint64_t retained; /* what one of them retains inside another is counted once */
	uint64_t unreached_count;
	uint64_t unreached_bytes;
	uint64_t undecided_count; /* their paths start outside the dump */
};

struct census {
	struct paths paths;
	struct dominators tree;
	struct share total;
	struct share *groups;
	struct share *sites;
	/* Ranks where memory gathers: no single object below one has most of its bytes. */
	uint32_t *holders;
	uint32_t nr_holders;
};

struct census census_take(const struct graph *graph);
void census_free(struct census *census);

/* A row of a table: what it is of, and what it is sorted by. */
struct ranked {
	uint32_t number;
	uint64_t weight;
};

/* Keeps the @size heaviest of all that it is offered, heaviest first. Free @rows. */
struct ranking {
	uint32_t size;
	struct ranked *rows;
	uint32_t count;
	uint32_t offered;
};

/* A row of no weight is left out. */
void ranking_offer(struct ranking *ranking, uint32_t number, uint64_t weight);

#endif
