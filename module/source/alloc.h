/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of the alloc event share: its state, and its state in each process. */
#ifndef RPROF_SOURCE_ALLOC_H
#define RPROF_SOURCE_ALLOC_H

#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "core/pick.h"
#include "sample.h"
#include "source/alloc_set.h"
#include "source/alloc_watch.h"
#include "source/source.h"

struct rprof_alloc {
	struct rprof_source source;
	struct rprof_alloc_config config;
	struct rprof_lookout lookout;

	struct xarray heaps; /* by global tgid */
	struct llist_head gone;
	struct work_struct reaper;
	atomic_t nodes;

	bool whole; /* all the probes are in place */
	unsigned long given_up; /* the session's requests when a wait for the collector ran out */
};

/* All that the watchpoints can find between two refills. */
#define RPROF_MAX_FRESH (RPROF_MAX_AIMS * RPROF_MAX_PICKS)

/*
 * One process's heap. It goes with the process's last thread, so its own threads just use it, and
 * others need the RCU read lock. Only Ractors contend for its locks.
 */
struct rprof_heap {
	struct rprof_allocator allocator;

	raw_spinlock_t lock; /* for the rest of this paragraph, and to replace @tracked */
	u64 newest; /* the last birth since the last refill, which clears it without the lock */
	u64 allocated; /* the VM's count when it was last read, or 0 */
	u32 nr_fresh; /* may be read without the lock */
	u64 fresh[RPROF_MAX_FRESH]; /* recorded, and to be tracked as soon as that may sleep */
	struct rprof_picker picker;

	struct mutex tracking;
	struct rprof_slots *tracked;
	struct llist_node gone;
};

#define rprof_alloc_count(alloc, event, counter, n) \
	this_cpu_add((alloc)->source.session->cpus->losses[event].counter, n)

/* alloc.c */

/* The event's source, or NULL. Needs the session's lock. */
struct rprof_alloc *rprof_alloc_of(struct rprof_session *session, u32 event);

/* These run in a hit. */
void rprof_alloc_record(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			struct rprof_pick pick);
/* Adds what the VM has counted since the last call, unless that is no more than @noise. */
void rprof_alloc_compare(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			 u64 noise);

/* alloc_heap.c */

int rprof_heaps_start(struct rprof_alloc *alloc);
void rprof_heaps_stop(struct rprof_alloc *alloc);

/* The current process's, which is made on first use. NULL without memory. */
struct rprof_heap *rprof_heap_get(struct rprof_alloc *alloc,
				  const struct rprof_allocator *allocator);

/* alloc_track.c */

/* Runs in a hit. */
void rprof_track_note(struct rprof_alloc *alloc, struct rprof_hit *hit, enum rprof_alloc_note note,
		      u64 key, u64 to);

/* These may sleep. Each begins by tracking the fresh objects, which is all that the first does. */
void rprof_track_fresh(struct rprof_alloc *alloc, struct rprof_heap *heap);
void rprof_track_deaths(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 body);
void rprof_track_move(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 from, u64 to);

#endif
