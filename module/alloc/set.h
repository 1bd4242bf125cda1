/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A set of slots, as a sparse bitmap. A fork shares it, until either side has a change to make. */
#ifndef RPROF_ALLOC_SET_H
#define RPROF_ALLOC_SET_H

#include <linux/refcount.h>
#include <linux/xarray.h>
#include <rprof/alloc.h>

/* A group is the slots that one entry has bits for. */
#define RPROF_GROUP_SLOTS 32
#define RPROF_GROUP_BYTES (RPROF_GROUP_SLOTS * RPROF_BASE_SLOT)

/* The xarray's nodes in all the sets of an event: 39 GiB of heaps, in 288 MiB. */
#define RPROF_MAX_NODES (1 << 19)

/* Copies leave the rest to new objects. */
#define RPROF_MAX_COPIED_NODES (RPROF_MAX_NODES / 2)
/* A lookup visits each layer. */
#define RPROF_MAX_LAYERS 16

struct rprof_slots {
	struct xarray groups;
	struct rprof_slots *base; /* or NULL; its members are this set's too, and stay so */
	unsigned int layers; /* itself and its bases */
	refcount_t ref;
	atomic_t *all_nodes;
	unsigned int nodes;
};

/* A change, or a copy, may sleep. Only a set that is not shared may change, and one at a time. */
struct rprof_slots *rprof_slots_new(atomic_t *all_nodes);
/* Without room for a copy, this gives a new layer over @from. */
struct rprof_slots *rprof_slots_copy(struct rprof_slots *from);
void rprof_slots_put(struct rprof_slots *slots);

bool rprof_slots_have(struct rprof_slots *slots, u64 slot);
bool rprof_slots_add(struct rprof_slots *slots, u64 slot);
/* What a base holds cannot be removed. */
void rprof_slots_remove(struct rprof_slots *slots, u64 slot);

/* The members of the first group from *@at on that starts before @end, or 0. Sets *@at to it. */
unsigned long rprof_slots_next_group(struct rprof_slots *slots, u64 *at, u64 end);
void rprof_slots_remove_group(struct rprof_slots *slots, u64 at, unsigned long members);

#endif
