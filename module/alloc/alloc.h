/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of alloc and malloc share: an event's state, and its state in each process. */
#ifndef RPROF_ALLOC_ALLOC_H
#define RPROF_ALLOC_ALLOC_H

#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "alloc/blocks.h"
#include "alloc/lookout.h"
#include "alloc/ractor.h"
#include "alloc/set.h"
#include "source/source.h"

struct rprof_alloc {
	struct rprof_source source;
	struct rprof_alloc_config config;
	struct rprof_lookout lookout;
	struct work_struct widener;
	unsigned long next_widening; /* in jiffies */

	struct xarray heaps; /* by global tgid */
	struct llist_head gone;
	struct work_struct reaper;
	atomic_t nodes, buckets; /* in all its sets of slots, and of blocks */

	bool whole; /* all the probes are in place */
	unsigned long given_up; /* the session's requests when a wait for the collector ran out */
};

/*
 * One process's heap. It goes with the process's last thread, so its own threads just use it, and
 * others need the RCU read lock. Only Ractors contend for its locks.
 */
struct rprof_heap {
	struct rprof_allocator allocator;

	raw_spinlock_t lock; /* for the rest of this paragraph, and to replace either set */
	u64 allocated; /* the VM's count when it was last read, or 0 */
	u64 gc_count; /* at that time */
	u64 seen; /* the weights since then */
	struct rprof_ractors ractors;

	struct mutex tracking;
	struct rprof_slots *tracked;
	struct rprof_blocks *blocks; /* malloc's; it changes under both locks */
	struct llist_node gone;
};

#define rprof_alloc_count(alloc, event, counter, n) \
	this_cpu_add((alloc)->source.sampler->cpus->losses[event].counter, n)

/* alloc.c */

extern const struct rprof_source_ops rprof_alloc_ops, rprof_alloc_point_ops;

/* The event's source among a session's, or NULL. */
struct rprof_alloc *rprof_alloc_of(const struct list_head *sources, u32 event);

/* These run in a hit. */
void rprof_alloc_record(struct rprof_alloc *alloc, struct rprof_heap *heap,
			struct rprof_ractor *ractor, struct rprof_hit *hit, struct rprof_pick pick);
/*
 * Adds what was seen since the last call, and what the VM has counted unless that is no more than
 * @noise. If a sample were the cue for this, it would count for objects that are yet to come.
 */
void rprof_alloc_compare(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			 u64 noise);

/* malloc.c */

extern const struct rprof_source_ops rprof_malloc_ops, rprof_malloc_point_ops;

/* aim.c */

int rprof_aims_start(struct rprof_alloc *alloc);
void rprof_aims_stop(struct rprof_alloc *alloc);

/* These run in a hit. The first says how many watchpoints a Ractor may have for its objects. */
u32 rprof_aims_allowed(struct rprof_alloc *alloc, const struct rprof_heap *heap);
/* Follows a change in the current Ractor's aims, on every CPU that runs it. */
void rprof_aims_update(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit);

/* heap.c */

int rprof_heaps_start(struct rprof_alloc *alloc);
void rprof_heaps_stop(struct rprof_alloc *alloc);

/* The current process's, which is made on first use. NULL without memory. */
struct rprof_heap *rprof_heap_get(struct rprof_alloc *alloc,
				  const struct rprof_allocator *allocator);

/* track.c */

/* Tells the collector, if the event tracks objects. It makes a hit of its own. */
void rprof_track_tell(struct rprof_alloc *alloc, enum rprof_alloc_note note, u64 key, u64 to);

/* These may sleep. Each begins by tracking the fresh objects, which is all that the first does. */
void rprof_track_fresh(struct rprof_alloc *alloc, struct rprof_heap *heap);
void rprof_track_deaths(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 body);
void rprof_track_move(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 from, u64 to);

/* For malloc's blocks; they may sleep. The second is for one that is in the heap's set. */
void rprof_track_block(struct rprof_alloc *alloc, u64 address);
void rprof_track_free(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 address);

#endif
