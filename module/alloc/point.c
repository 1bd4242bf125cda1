// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The alloc event's uprobes, in the middle of the allocator and of the GC. Refills are always
 * probed, sweeps only for free, and births only where no watchpoint is used. With either of those two,
 * moves are too, and each object that a compaction moves then takes a trap, tracked or not.
 */
#include <linux/log2.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>

#include "alloc/alloc.h"
#include "hit/buffers.h"
#include "source/uprobe.h"

/* What is left above this holds the deaths of a whole page, or the deepest stack. */
#define CROWDED (RPROF_RING_SIZE / 2)
/* A collector that takes longer to make room is stopped or stuck, and must not stop the target. */
#define PATIENCE (2 * HZ)

/* A page's reads, and those that pass each list's picks. A fault costs many. */
#define READ_BUDGET 4096

struct alloc_point {
	struct rprof_uprobe uprobe;
	struct rprof_alloc *alloc;
	struct rprof_alloc_probe probe;
};

static struct alloc_point *to_point(const struct rprof_source *source)
{
	return container_of(source, struct alloc_point, uprobe.source);
}

static u64 current_ractor(struct rprof_hit *hit)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	u64 ractor;

	if (!r)
		return 0;
	ractor = rprof_ractor(r, rprof_hit_ec(hit));
	return rprof_recover(r) ? 0 : ractor;
}

static void on_birth(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
		     u64 object)
{
	const u64 address = READ_ONCE(heap->ractors.several) ? current_ractor(hit) : 0;
	struct rprof_reader reader = { .budget = READ_BUDGET };
	struct rprof_pick pick = { object, alloc->config.period };
	struct rprof_ractor *ractor;
	bool picked = false;

	/* A probe where a fast and a slow path join sees the second's objects again. */
	raw_spin_lock(&heap->lock);
	ractor = rprof_ractor_find(&heap->ractors, address) ?: &heap->ractors.first;
	if (object != ractor->newest)
		picked = rprof_pick_birth(&ractor->picker);
	ractor->newest = object;
	raw_spin_unlock(&heap->lock);
	if (!picked)
		return;

	pick.slot_size = rprof_slot_size(&reader, &heap->allocator, object);
	if (reader.failure) {
		rprof_alloc_count(alloc, alloc->source.event, missed, 1);
		return;
	}
	rprof_alloc_record(alloc, heap, ractor, hit, pick);
	if (alloc->config.period == 1)
		rprof_alloc_compare(alloc, heap, hit, 0);
}

static void on_refill(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
		      const struct rprof_page *page)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	const u64 address = current_ractor(hit);
	struct rprof_ractor *ractor;
	u64 sweeps = 0;

	/* Where every object is recorded, the count is read after each, and is then exact. */
	if (alloc->config.period > 1)
		rprof_alloc_compare(alloc, heap, hit, 0);
	if (r)
		sweeps = rprof_sweeps(r);
	if (r && rprof_recover(r))
		r = NULL;

	raw_spin_lock(&heap->lock);
	ractor = rprof_ractor_get(&heap->ractors, address, sweeps);
	if (ractor)
		ractor->newest = 0;
	if (ractor && r && alloc->config.watchpoints)
		rprof_pick_refill(&ractor->picker, r, page, rprof_aims_allowed(alloc, heap),
				  sweeps);
	raw_spin_unlock(&heap->lock);

	if (!alloc->config.watchpoints)
		return;
	if (ractor && r)
		rprof_aims_update(alloc, heap, hit);
	else if (r)
		rprof_alloc_count(alloc, alloc->source.event, missed, page->free_slots);
}

static bool read_page(const struct rprof_heap *heap, u64 address, struct rprof_page *page)
{
	struct rprof_reader reader = { .budget = READ_BUDGET };

	pagefault_disable();
	*page = rprof_page(&reader, &heap->allocator, address);
	pagefault_enable();
	return !reader.failure && page->body <= RPROF_USER_WORD_MASK;
}

static void handle(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_point point,
		   struct pt_regs *regs)
{
	const u64 subject = regs_get_register(regs, 8 * point.reg);
	const bool tracks = alloc->config.tracks;
	struct rprof_page page = {};
	struct rprof_hit hit;

	if (point.kind == RPROF_POINT_REFILL || point.kind == RPROF_POINT_SWEPT) {
		if (!read_page(heap, subject, &page))
			return;
		/* Before a refill too: up to Ruby 3.0, C code may free an object without a sweep. */
		if (tracks)
			rprof_track_deaths(alloc, heap, page.body);
	} else if (point.kind == RPROF_POINT_MOVE && tracks) {
		rprof_track_move(alloc, heap, subject, regs_get_register(regs, 8 * point.to));
	}

	if (point.kind == RPROF_POINT_REFILL)
		rprof_ractors_stock(&heap->ractors);
	if (point.kind == RPROF_POINT_SWEPT ||
	    !rprof_hit_begin(&hit, &alloc->source, current, regs))
		return;
	if (point.kind == RPROF_POINT_BIRTH)
		on_birth(alloc, heap, &hit, subject);
	else if (point.kind == RPROF_POINT_REFILL)
		on_refill(alloc, heap, &hit, &page);
	else /* Some Rubies count a move as an allocation. */
		rprof_alloc_compare(alloc, heap, &hit, 1);
	rprof_hit_end(&hit);

	if (READ_ONCE(heap->ractors.with_fresh))
		rprof_track_fresh(alloc, heap);
}

/* Whoever asks for a trap at every object wants them all, more than a fast target. */
static void wait_for_collector(struct rprof_alloc *alloc)
{
	const struct rprof_sampler *sampler = alloc->source.sampler;
	const struct rprof_ring *ring = &raw_cpu_ptr(sampler->cpus)->ring;
	const unsigned long deadline = jiffies + PATIENCE;

	/* Once one wait has run out, no thread on any CPU waits until the collector is back. */
	while (rprof_ring_used(ring) >= CROWDED && READ_ONCE(alloc->whole) &&
	       READ_ONCE(alloc->given_up) != READ_ONCE(sampler->requests) &&
	       !signal_pending(current)) {
		schedule_timeout_interruptible(1);
		if (time_after(jiffies, deadline))
			WRITE_ONCE(alloc->given_up, READ_ONCE(sampler->requests));
	}
}

static bool point_trap(const struct rprof_source *source, struct pt_regs *regs)
{
	const struct alloc_point *point = to_point(source);
	struct rprof_alloc *alloc = point->alloc;
	const struct rprof_target *target;
	struct rprof_heap *heap;
	bool wanted;

	rcu_read_lock();
	target = rprof_target_of(&source->sampler->targets, current);
	wanted = target && target->state != RPROF_TARGET_IGNORED;
	rcu_read_unlock();
	if (!wanted)
		return false;

	heap = rprof_heap_get(alloc, &point->probe.allocator);
	if (heap)
		handle(alloc, heap, point->probe.point, regs);
	else
		rprof_alloc_count(alloc, source->event, missed, 1);
	if (alloc->config.period < RPROF_MIN_WATCHED_PERIOD)
		wait_for_collector(alloc);
	return true;
}

static bool is_valid(const struct rprof_alloc_probe *probe)
{
	const struct rprof_allocator *a = &probe->allocator;

	/* A pick is a 16-bit offset in its page. */
	return probe->point.kind < RPROF_NR_POINT_KINDS &&
	       max(probe->point.reg, probe->point.to) < sizeof(struct pt_regs) / 8 &&
	       is_power_of_2(a->page_bytes) && a->page_bytes <= SZ_64K &&
	       a->nr_pools <= RPROF_MAX_POOLS;
}

static int point_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct alloc_point *point = to_point(source);
	int err;

	point->probe = request->probe;
	point->alloc = rprof_alloc_of(request->siblings, source->event);
	if (!point->alloc || !is_valid(&point->probe)) {
		request->refusal = "the probe is malformed, or its event is not armed";
		return -EINVAL;
	}
	err = rprof_uprobe_arm(source, request);
	if (!err && point->probe.last)
		WRITE_ONCE(point->alloc->whole, true);
	return err;
}

static void point_disarm(struct rprof_source *source)
{
	/* Removing a uprobe waits for its handlers, so none may go on waiting for the collector. */
	WRITE_ONCE(to_point(source)->alloc->whole, false);
	rprof_uprobe_disarm(source);
}

const struct rprof_source_ops rprof_alloc_point_ops = {
	.size = sizeof(struct alloc_point),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(ALLOC_PROBE),
	.price = RPROF_TRAP_STEPPED,
	.arm = point_arm,
	.disarm = point_disarm,
	.sync = compat_uprobe_sync,
	.release = rprof_uprobe_release,
	.trap = point_trap,
};
