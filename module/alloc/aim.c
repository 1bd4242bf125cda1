// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Aims each CPU's watchpoints at the picks of the Ractor that runs there, and takes what they find.
 *
 * In a process with several Ractors, only a thread's own memory says which one it is in. That can
 * change without a context switch, so a last watchpoint is on a word that is written when it does.
 */
#include "alloc/alloc.h"
#include "hit/buffers.h"
#include "ruby/thread.h"

/* Whoever holds the last register may let go, as a session does once its successor runs. */
#define WIDENING_PAUSE HZ

/* Where a native thread is. */
struct seat {
	u64 ractor; /* or 0 */
	u64 cue; /* written before it allocates in another Ractor, or 0 if it never will */
};

static struct rprof_alloc *to_alloc(struct rprof_lookout *lookout)
{
	return container_of(lookout, struct rprof_alloc, lookout);
}

/*
 * An M:N switch clears the old thread's nt, sets ruby_current_ec, and then the new thread's nt; see
 * thread_sched_switch() in thread_pthread.c. The first is the better cue, as no fiber changes it.
 */
static struct seat read_seat(struct rprof_reader *r, const struct rprof_allocator *allocator)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 self = rprof_thread_pointer(), variable = rprof_ec_variable(r, self);
	const u64 ec = variable ? rprof_word(r, variable) : 0;
	const u64 thread = ec ? rprof_word(r, ec + l->ec_thread) : 0;
	const bool runs_here = thread && rprof_thread_pointer_of(r, thread) == self &&
			       (l->thread_status_bit == RPROF_ABSENT ||
				rprof_thread_status(r, thread) != RPROF_THREAD_KILLED);
	struct seat seat = { .cue = variable };

	if (runs_here || allocator->shares_threads)
		seat.ractor = rprof_ractor(r, ec);
	if (runs_here)
		seat.cue = allocator->shares_threads ? thread + l->thread_nt : 0;
	if (rprof_recover(r))
		return (struct seat){ .cue = variable };
	return seat;
}

static struct seat seat_of(const struct rprof_heap *heap, struct rprof_hit *hit)
{
	struct rprof_reader *r = READ_ONCE(heap->ractors.several) ? rprof_hit_reader(hit) : NULL;

	return r ? read_seat(r, &heap->allocator) : (struct seat){};
}

/* Without a seat, a second Ractor may have come since. Its refill has this CPU ask again. */
static struct rprof_ractor *ractor_at(struct rprof_heap *heap, struct seat seat)
{
	lockdep_assert_held(&heap->lock);
	if (!seat.ractor && !seat.cue)
		return &heap->ractors.first;
	return rprof_ractor_find(&heap->ractors, seat.ractor);
}

static void aim(struct rprof_alloc *alloc, struct rprof_heap *heap, struct seat seat)
{
	const unsigned int last = READ_ONCE(alloc->lookout.count) - 1;
	struct rprof_view view = { .group = seat.ractor };
	const struct rprof_ractor *ractor;

	raw_spin_lock(&heap->lock);
	ractor = ractor_at(heap, seat);
	if (ractor)
		memcpy(view.words, ractor->picker.aims, sizeof(ractor->picker.aims));
	raw_spin_unlock(&heap->lock);

	view.words[last] = view.words[last] ?: seat.cue;
	rprof_lookout_aim(&alloc->lookout, &view);
}

void rprof_aims_update(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit)
{
	aim(alloc, heap, seat_of(heap, hit));
	rprof_lookout_alert(&alloc->lookout);
}

static void widen(struct work_struct *work)
{
	struct rprof_alloc *alloc = container_of(work, struct rprof_alloc, widener);

	if (alloc->lookout.count <= alloc->config.watchpoints)
		rprof_lookout_widen(&alloc->lookout);
}

u32 rprof_aims_allowed(struct rprof_alloc *alloc, const struct rprof_heap *heap)
{
	u32 count = READ_ONCE(alloc->lookout.count);

	/* Few processes need a register for the cue, so it is taken when the first one does. */
	if (heap->ractors.several && heap->allocator.shares_threads) {
		if (count <= alloc->config.watchpoints &&
		    time_after(jiffies, READ_ONCE(alloc->next_widening))) {
			WRITE_ONCE(alloc->next_widening, jiffies + WIDENING_PAUSE);
			queue_work(system_dfl_wq, &alloc->widener);
		}
		count -= count > 1;
	}
	return min_t(u32, count, RPROF_MAX_AIMS);
}

static const u64 *aims_of(struct rprof_lookout *lookout, const struct task_struct *task,
			  bool *must_ask)
{
	struct rprof_alloc *alloc = to_alloc(lookout);
	const struct rprof_heap *heap;

	if (!rprof_may_be_target(&alloc->source.sampler->targets, task))
		return NULL;
	heap = xa_load(&alloc->heaps, task->tgid);
	if (!heap)
		return NULL;
	*must_ask = READ_ONCE(heap->ractors.several);
	return heap->ractors.first.picker.aims;
}

static void ask(struct rprof_lookout *lookout)
{
	struct rprof_alloc *alloc = to_alloc(lookout);
	struct rprof_heap *heap = xa_load(&alloc->heaps, current->tgid);
	struct rprof_hit hit;

	if (heap && rprof_hit_begin(&hit, &alloc->source, current, NULL)) {
		aim(alloc, heap, seat_of(heap, &hit));
		rprof_hit_end(&hit);
	} else {
		rprof_lookout_aim(lookout, &(struct rprof_view){});
	}
}

static void take_write(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
		       u64 address)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	const struct seat seat = seat_of(heap, hit);
	const u64 sweeps = rprof_sweeps(r);
	struct rprof_ractor *ractor;
	struct rprof_pick pick = {};
	bool was_aim = false;

	raw_spin_lock(&heap->lock);
	ractor = ractor_at(heap, seat);
	if (ractor) {
		was_aim = rprof_pick_aim(&ractor->picker, address) < RPROF_MAX_AIMS;
		pick = rprof_pick_written(&ractor->picker, r, address, sweeps);
	}
	raw_spin_unlock(&heap->lock);

	aim(alloc, heap, seat);
	if (was_aim)
		rprof_lookout_alert(&alloc->lookout);
	if (pick.object) {
		rprof_hit_mute(hit);
		rprof_alloc_record(alloc, heap, ractor, hit, pick);
	}
}

static bool written(struct rprof_lookout *lookout, u64 address, struct pt_regs *regs)
{
	struct rprof_alloc *alloc = to_alloc(lookout);
	struct rprof_heap *heap = xa_load(&alloc->heaps, current->tgid);
	struct rprof_hit hit;
	bool readable;

	if (!heap || !rprof_hit_begin(&hit, &alloc->source, current, regs))
		return false;
	readable = rprof_hit_reader(&hit);
	if (readable)
		take_write(alloc, heap, &hit, address);
	rprof_hit_end(&hit);
	return readable;
}

int rprof_aims_start(struct rprof_alloc *alloc)
{
	INIT_WORK(&alloc->widener, widen);
	alloc->next_widening = jiffies - 1;
	alloc->lookout.aims_of = aims_of;
	alloc->lookout.ask = ask;
	alloc->lookout.written = written;
	return rprof_lookout_open(&alloc->lookout, alloc->config.watchpoints);
}

/* Only a refill queues the work, and those probes are gone. */
void rprof_aims_stop(struct rprof_alloc *alloc)
{
	flush_work(&alloc->widener);
	rprof_lookout_close(&alloc->lookout);
}
