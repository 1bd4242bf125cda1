// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the alloc event keeps for each Ractor of a process. */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "alloc/ractor.h"

void rprof_ractors_init(struct rprof_ractors *ractors, u32 period)
{
	rprof_picker_init(&ractors->first.picker, period, get_random_u64());
}

/* The child has the same free slots, so the picks among them hold for it too. */
u32 rprof_ractors_inherit(struct rprof_ractors *child, struct rprof_ractors *parent, u64 address)
{
	const struct rprof_ractor *from = rprof_ractor_find(parent, address) ?: &parent->first;
	u32 lost = 0, i;

	child->first.address = address ?: from->address;
	child->first.picker = from->picker;
	child->first.picker.random = get_random_u64();
	for (from = parent->with_fresh; from; from = from->next_with_fresh)
		for (i = 0; i < from->nr_fresh; i++)
			lost += !rprof_fresh_add(child, &child->first, from->fresh[i]);
	return lost;
}

void rprof_ractors_free(struct rprof_ractors *ractors)
{
	struct rprof_ractor *ractor;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ractors->others); i++) {
		while ((ractor = ractors->others[i])) {
			ractors->others[i] = ractor->next;
			kfree(ractor);
		}
	}
	kfree(ractors->spare);
}

/* A refill holds the VM's lock, so one spare is enough. Its memory counts as the target's. */
void rprof_ractors_stock(struct rprof_ractors *ractors)
{
	struct rprof_ractor *spare;

	might_sleep();
	if (likely(READ_ONCE(ractors->spare)))
		return;
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
	kfree(xchg(&ractors->spare, spare));
}

static struct rprof_ractor **chain_of(struct rprof_ractors *ractors, u64 address)
{
	return &ractors->others[hash_64(address, RPROF_RACTOR_HASH_BITS)];
}

struct rprof_ractor *rprof_ractor_find(struct rprof_ractors *ractors, u64 address)
{
	struct rprof_ractor *ractor;

	if (!ractors->several || address == ractors->first.address)
		return &ractors->first;
	for (ractor = *chain_of(ractors, address); ractor && ractor->address != address;)
		ractor = ractor->next;
	return ractor;
}

/* Nothing tells of a Ractor's end, so one that has had no refill since the last sweep gives way. */
static struct rprof_ractor *make_room(struct rprof_ractors *ractors, u64 address, u64 sweeps)
{
	struct rprof_ractor **link = chain_of(ractors, address);
	unsigned int length = 0;

	for (; *link; link = &(*link)->next, length++)
		if ((*link)->sweeps != sweeps)
			return *link;
	if (length < RPROF_MAX_RACTOR_CHAIN)
		*link = xchg(&ractors->spare, NULL);
	return *link;
}

struct rprof_ractor *rprof_ractor_get(struct rprof_ractors *ractors, u64 address, u64 sweeps)
{
	struct rprof_ractor *first = &ractors->first, *ractor;

	if (!first->address)
		first->address = address;
	if (!address || address == first->address)
		return first;

	WRITE_ONCE(ractors->several, true);
	ractor = rprof_ractor_find(ractors, address);
	if (!ractor) {
		ractor = make_room(ractors, address, sweeps);
		if (!ractor)
			return NULL;
		ractor->address = address;
		memset(&ractor->picker, 0, sizeof(ractor->picker));
		rprof_picker_init(&ractor->picker, first->picker.period, get_random_u64());
	}
	ractor->sweeps = sweeps;
	return ractor;
}

bool rprof_fresh_add(struct rprof_ractors *ractors, struct rprof_ractor *ractor, u64 object)
{
	if (ractor->nr_fresh == RPROF_MAX_FRESH)
		return false;
	if (!ractor->nr_fresh) {
		ractor->next_with_fresh = ractors->with_fresh;
		WRITE_ONCE(ractors->with_fresh, ractor);
	}
	ractor->fresh[ractor->nr_fresh++] = object;
	return true;
}

u64 rprof_fresh_take(struct rprof_ractors *ractors)
{
	struct rprof_ractor *ractor = ractors->with_fresh;

	if (!ractor)
		return 0;
	if (ractor->nr_fresh == 1)
		WRITE_ONCE(ractors->with_fresh, ractor->next_with_fresh);
	return ractor->fresh[--ractor->nr_fresh];
}
