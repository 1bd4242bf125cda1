// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A set of slots, as a sparse bitmap. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "alloc/set.h"

/* Rather lose track of an object than push the machine out of memory. */
#define GFP_SLOTS (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

static unsigned long group_of(u64 slot)
{
	return slot / RPROF_GROUP_BYTES;
}

static unsigned long bit_of(u64 slot)
{
	return BIT(slot / RPROF_BASE_SLOT % RPROF_GROUP_SLOTS);
}

static unsigned long members_of(struct rprof_slots *slots, unsigned long group)
{
	return xa_to_value(xa_load(&slots->groups, group));
}

/*
 * The nodes on the way to an absent group that no other group needs. The target chooses the
 * addresses, so that can be one at each level. This counts as if the tree had its full height.
 */
static int nodes_only_for(struct rprof_slots *slots, unsigned long group)
{
	unsigned long span = 0, first;
	int nodes = 0;

	for (; span < group_of(~0ULL); nodes++) {
		span = span << XA_CHUNK_SHIFT | XA_CHUNK_MASK;
		first = group & ~span;
		if (xa_find(&slots->groups, &first, group | span, XA_PRESENT))
			break;
	}
	return nodes;
}

static void count_nodes(struct rprof_slots *slots, int change)
{
	if (!change)
		return;
	slots->nodes += change;
	atomic_add(change, slots->all_nodes);
}

static bool add_members(struct rprof_slots *slots, unsigned long group, unsigned long members)
{
	const unsigned long before = members_of(slots, group);
	const int growth = before ? 0 : nodes_only_for(slots, group);

	if (growth && atomic_read(slots->all_nodes) + growth > RPROF_MAX_NODES)
		return false;
	if (xa_is_err(xa_store(&slots->groups, group, xa_mk_value(before | members), GFP_SLOTS)))
		return false;
	count_nodes(slots, growth);
	return true;
}

struct rprof_slots *rprof_slots_new(atomic_t *all_nodes)
{
	struct rprof_slots *slots = kzalloc(sizeof(*slots), GFP_SLOTS);

	if (slots) {
		xa_init(&slots->groups);
		refcount_set(&slots->ref, 1);
		slots->layers = 1;
		slots->all_nodes = all_nodes;
	}
	return slots;
}

static void empty(struct rprof_slots *slots)
{
	count_nodes(slots, -slots->nodes);
	xa_destroy(&slots->groups);
}

/* Of the top layer alone. It copies all or nothing. */
static bool copy_members(struct rprof_slots *to, struct rprof_slots *from)
{
	const unsigned int room = from->layers < RPROF_MAX_LAYERS ? RPROF_MAX_COPIED_NODES :
								    RPROF_MAX_NODES;
	unsigned long group;
	void *entry;

	if (from->nodes && atomic_read(from->all_nodes) + from->nodes > room)
		return false;
	xa_for_each(&from->groups, group, entry) {
		if (!add_members(to, group, xa_to_value(entry))) {
			empty(to);
			return false;
		}
		cond_resched();
	}
	return true;
}

struct rprof_slots *rprof_slots_copy(struct rprof_slots *from)
{
	struct rprof_slots *slots = rprof_slots_new(from->all_nodes), *base;

	if (!slots)
		return NULL;
	base = copy_members(slots, from) ? from->base : from;
	if (!base)
		return slots;
	if (base->layers == RPROF_MAX_LAYERS) {
		rprof_slots_put(slots);
		return NULL;
	}
	refcount_inc(&base->ref);
	slots->base = base;
	slots->layers += base->layers;
	return slots;
}

void rprof_slots_put(struct rprof_slots *slots)
{
	while (slots && refcount_dec_and_test(&slots->ref)) {
		struct rprof_slots *base = slots->base;

		empty(slots);
		kfree(slots);
		slots = base;
	}
}

bool rprof_slots_have(struct rprof_slots *slots, u64 slot)
{
	while (slots && !(members_of(slots, group_of(slot)) & bit_of(slot)))
		slots = slots->base;
	return slots;
}

bool rprof_slots_add(struct rprof_slots *slots, u64 slot)
{
	return add_members(slots, group_of(slot), bit_of(slot));
}

void rprof_slots_remove(struct rprof_slots *slots, u64 slot)
{
	rprof_slots_remove_group(slots, slot, bit_of(slot));
}

unsigned long rprof_slots_next_group(struct rprof_slots *slots, u64 *at, u64 end)
{
	const unsigned long first = group_of(*at);
	unsigned long last = group_of(end - 1), members = 0;

	for (; slots; slots = slots->base) {
		unsigned long group = first;
		void *entry = xa_find(&slots->groups, &group, last, XA_PRESENT);

		if (entry) {
			members = xa_to_value(entry) | (group == last ? members : 0);
			last = group;
		}
	}
	*at = (u64)last * RPROF_GROUP_BYTES;
	return members;
}

void rprof_slots_remove_group(struct rprof_slots *slots, u64 at, unsigned long members)
{
	const unsigned long group = group_of(at), left = members_of(slots, group) & ~members;

	/* The entry is there, so storing to it allocates nothing. */
	if (left)
		xa_store(&slots->groups, group, xa_mk_value(left), GFP_SLOTS);
	else if (xa_erase(&slots->groups, group))
		count_nodes(slots, -nodes_only_for(slots, group));
}
