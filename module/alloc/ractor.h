/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the alloc event keeps for each Ractor of a process. One that has only its main Ractor, or a
 * Ruby without any, needs nothing but @first.
 *
 * The heap's lock guards all of it. An entry stays until the process ends, but may be given to
 * another Ractor once a sweep has made its picks void.
 */
#ifndef RPROF_ALLOC_RACTOR_H
#define RPROF_ALLOC_RACTOR_H

#include "alloc/pick.h"

/* All that the watchpoints can find between two refills of one Ractor. */
#define RPROF_MAX_FRESH (RPROF_MAX_AIMS * RPROF_MAX_PICKS)

#define RPROF_RACTOR_HASH_BITS 8
/*
 * Bounds a lookup. It lets some 50,000 Ractors take pages between two GCs. The objects of any
 * others count as missed.
 */
#define RPROF_MAX_RACTOR_CHAIN 256

struct rprof_ractor {
	u64 address; /* of its rb_ractor_t */
	struct rprof_ractor *next;
	u64 sweeps; /* at its last refill */
	u64 newest; /* its last birth since then */
	struct rprof_picker picker;

	struct rprof_ractor *next_with_fresh;
	u32 nr_fresh;
	u64 fresh[RPROF_MAX_FRESH]; /* recorded, and to be tracked as soon as that may sleep */
};

struct rprof_ractors {
	/* These two may be read without the lock. */
	bool several; /* stays set */
	struct rprof_ractor *with_fresh;

	struct rprof_ractor *spare; /* changed by xchg() alone */
	struct rprof_ractor first;
	struct rprof_ractor *others[1 << RPROF_RACTOR_HASH_BITS];
};

/* Both start from zeroed memory. A child has only the Ractor that forked, at @address. */
void rprof_ractors_init(struct rprof_ractors *ractors, u32 period);
/* Returns the number of fresh objects for which the child has no room. */
u32 rprof_ractors_inherit(struct rprof_ractors *child, struct rprof_ractors *parent, u64 address);
void rprof_ractors_free(struct rprof_ractors *ractors);

/* Gets the memory that the next rprof_ractor_get() may need. It may sleep, and takes no lock. */
void rprof_ractors_stock(struct rprof_ractors *ractors);

/* NULL if it has had no refill. Until there are several, any address gives the first. */
struct rprof_ractor *rprof_ractor_find(struct rprof_ractors *ractors, u64 address);
/* For a refill; 0 is the first. NULL without room. */
struct rprof_ractor *rprof_ractor_get(struct rprof_ractors *ractors, u64 address, u64 sweeps);

bool rprof_fresh_add(struct rprof_ractors *ractors, struct rprof_ractor *ractor, u64 object);
/* Any Ractor's, or 0. */
u64 rprof_fresh_take(struct rprof_ractors *ractors);

#endif
