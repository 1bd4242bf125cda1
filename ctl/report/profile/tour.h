/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One event's stacks, depth first, for whatever sums them without building a tree. */
#ifndef RPROF_REPORT_PROFILE_TOUR_H
#define RPROF_REPORT_PROFILE_TOUR_H

#include "report/profile/profile.h"

/* A node that has weight. */
struct stop {
	uint32_t frame;
	uint32_t function;
	uint32_t depth; /* 0 for the outermost */
	uint32_t caller; /* its place in the tour, or CAPTURE_NONE */
	uint64_t self;
	uint64_t total;
};

struct tour {
	struct stop *stops; /* which the caller frees */
	uint32_t count;
	uint64_t frameless; /* the weight of the samples that have no frame */
};

struct tour tour_of(const struct profile *profile, uint32_t event);

#define for_each_stop(stop, tour) \
	for (const struct stop *stop = (tour)->stops; stop < (tour)->stops + (tour)->count; stop++)

/* The keys of the stops on the way to the latest one. A zeroed one is at the start of a tour. */
struct nesting {
	uint32_t *path;
	uint32_t depth;
	bool *active; /* by key */
	uint32_t nr_keys;
};

/*
 * Takes each stop in turn, with a small number as its @key, or CAPTURE_NONE. Returns whether none
 * of its callers has that key: a sum of those stops counts a sample once, however deep it recurses.
 */
bool nesting_enter(struct nesting *nesting, const struct stop *stop, uint32_t key);
void nesting_free(struct nesting *nesting);

#endif
