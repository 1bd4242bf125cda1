// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Follows the recorded objects and blocks until they die.
 *
 * A slot is reused only after its page has been swept, or by a compaction, and both are probed. So
 * a look at a page's tracked slots just after its sweep misses no death, however lazy that sweep is.
 *
 * A slot that stays in the set after its object has left loses nothing. It only gives notes about
 * an address at which the collector knows no object.
 */
#include "alloc/alloc.h"
#include "hit/buffers.h"

static void write_note(struct rprof_alloc *alloc, struct rprof_hit *hit, enum rprof_alloc_note note,
		       u64 key, u64 to)
{
	hit->sequence = note;
	hit->key = key;
	hit->weight = to;
	if (!rprof_mark_time(hit))
		rprof_alloc_count(alloc, alloc->config.free_event, ring_full, 1);
}

void rprof_track_tell(struct rprof_alloc *alloc, enum rprof_alloc_note note, u64 key, u64 to)
{
	struct rprof_hit hit;

	if (alloc->config.tracks && rprof_hit_begin(&hit, &alloc->source, current, NULL)) {
		write_note(alloc, &hit, note, key, to);
		rprof_hit_end(&hit);
	}
}

/* Gives the heap a set that it may change. Without one, it keeps that which it shares. */
static bool own_set(struct rprof_alloc *alloc, struct rprof_heap *heap)
{
	struct rprof_slots *shared = heap->tracked, *own;

	lockdep_assert_held(&heap->tracking);
	if (shared && refcount_read(&shared->ref) == 1)
		return true;
	own = shared ? rprof_slots_copy(shared) : rprof_slots_new(&alloc->nodes);
	if (!own)
		return false;

	raw_spin_lock_irq(&heap->lock);
	heap->tracked = own;
	raw_spin_unlock_irq(&heap->lock);
	rprof_slots_put(shared);
	return true;
}

static void track(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 object)
{
	if (!own_set(alloc, heap) || !rprof_slots_add(heap->tracked, object))
		rprof_alloc_count(alloc, alloc->config.free_event, missed, 1);
}

static u64 take_fresh(struct rprof_heap *heap)
{
	u64 object;

	raw_spin_lock_irq(&heap->lock);
	object = rprof_fresh_take(&heap->ractors);
	raw_spin_unlock_irq(&heap->lock);
	return object;
}

static void begin_tracking(struct rprof_alloc *alloc, struct rprof_heap *heap)
{
	u64 object;

	mutex_lock(&heap->tracking);
	while (READ_ONCE(heap->ractors.with_fresh) && (object = take_fresh(heap)))
		track(alloc, heap, object);
}

void rprof_track_fresh(struct rprof_alloc *alloc, struct rprof_heap *heap)
{
	begin_tracking(alloc, heap);
	mutex_unlock(&heap->tracking);
}

/* Tells of the deaths among a group's @members, and returns those. */
static unsigned long find_deaths(struct rprof_alloc *alloc, u64 group, unsigned long members)
{
	struct rprof_reader reader = { .budget = U32_MAX };
	unsigned long dead = 0;
	struct rprof_hit hit;
	unsigned int i;

	pagefault_disable();
	for_each_set_bit(i, &members, RPROF_GROUP_SLOTS)
		if (rprof_slot_is_vacated(&reader, group + i * RPROF_BASE_SLOT))
			dead |= BIT(i);
	pagefault_enable();

	if (dead && rprof_hit_begin(&hit, &alloc->source, current, NULL)) {
		for_each_set_bit(i, &dead, RPROF_GROUP_SLOTS)
			write_note(alloc, &hit, RPROF_NOTE_DIED, group + i * RPROF_BASE_SLOT, 0);
		rprof_hit_end(&hit);
	}
	return dead;
}

void rprof_track_deaths(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 body)
{
	const u64 end = body + heap->allocator.page_bytes;
	unsigned long members, dead;
	u64 at;

	begin_tracking(alloc, heap);
	for (at = body; at < end && heap->tracked; at += RPROF_GROUP_BYTES) {
		members = rprof_slots_next_group(heap->tracked, &at, end);
		if (!members)
			break;
		dead = find_deaths(alloc, at, members);
		if (dead && own_set(alloc, heap))
			rprof_slots_remove_group(heap->tracked, at, dead);
	}
	mutex_unlock(&heap->tracking);
}

/* If the object at @slot is tracked, tells what became of it and lets go of the slot. */
static bool vacate(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 slot,
		   enum rprof_alloc_note note, u64 to)
{
	if (!heap->tracked || !rprof_slots_have(heap->tracked, slot))
		return false;
	rprof_track_tell(alloc, note, slot, to);
	if (own_set(alloc, heap))
		rprof_slots_remove(heap->tracked, slot);
	return true;
}

void rprof_track_move(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 from, u64 to)
{
	begin_tracking(alloc, heap);
	/* Ruby 3.0 and 3.1 fill a dead object's slot before its page's sweep has ended. */
	vacate(alloc, heap, to, RPROF_NOTE_DIED, 0);
	if (vacate(alloc, heap, from, RPROF_NOTE_MOVED, to))
		track(alloc, heap, to);
	mutex_unlock(&heap->tracking);
}

/* Gives the heap a copy of its set, in place of one that is shared or full. */
static bool renew_blocks(struct rprof_alloc *alloc, struct rprof_heap *heap)
{
	struct rprof_blocks *old = heap->blocks, *own = rprof_blocks_copy(old, &alloc->buckets);

	lockdep_assert_held(&heap->tracking);
	if (!own)
		return false;
	raw_spin_lock_irq(&heap->lock);
	heap->blocks = own;
	raw_spin_unlock_irq(&heap->lock);
	rprof_blocks_put(old);
	return true;
}

/* A fork shares the set under the same lock, so no set changes while it is shared. */
static bool try_change(struct rprof_heap *heap, u64 address, bool add)
{
	bool may;

	raw_spin_lock_irq(&heap->lock);
	may = rprof_blocks_may_change(heap->blocks, add);
	if (may && add)
		rprof_blocks_add(heap->blocks, address);
	else if (may)
		rprof_blocks_remove(heap->blocks, address);
	raw_spin_unlock_irq(&heap->lock);
	return may;
}

static bool change_blocks(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 address, bool add)
{
	bool changed;

	mutex_lock(&heap->tracking);
	do
		changed = try_change(heap, address, add);
	while (!changed && renew_blocks(alloc, heap));
	mutex_unlock(&heap->tracking);
	return changed;
}

void rprof_track_block(struct rprof_alloc *alloc, u64 address)
{
	static const struct rprof_allocator none;
	struct rprof_heap *heap = rprof_heap_get(alloc, &none);

	if (!heap || !change_blocks(alloc, heap, address, true))
		rprof_alloc_count(alloc, alloc->config.free_event, missed, 1);
}

void rprof_track_free(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 address)
{
	change_blocks(alloc, heap, address, false);
	rprof_track_tell(alloc, RPROF_NOTE_DIED, address, 0);
}
