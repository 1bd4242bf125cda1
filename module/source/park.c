// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The waits of fibers and of M:N threads: a uprobe on coroutine_transfer(from, to), by which Ruby
 * switches both. One hit ends the wait of what comes, and begins that of what is left.
 *
 * A record's key is the fiber's ec or the M:N thread, and its sequence the event's count of gaps.
 * Only a process that wall has seen to park something gets the breakpoint.
 */
#include "ruby/frame.h"
#include "source/park.h"
#include "source/uprobe.h"

/* Several times the size of an rb_fiber_t. */
#define MAX_FIBER_SIZE 4096

void rprof_ask_for_parking(struct rprof_hit *hit)
{
	if (cmpxchg(&hit->target->parking, RPROF_PARKING_NONE, RPROF_PARKING_SEEN) ==
	    RPROF_PARKING_NONE)
		rprof_hit_tell(hit);
}

static void note_park(struct rprof_hit *hit, enum rprof_role role, u64 key, enum rprof_wait wait)
{
	hit->role = role;
	hit->key = key;
	if (!rprof_sample_fields(hit, rprof_wait_fields[wait], RPROF_NR_WAIT_FIELDS))
		rprof_mark_time(hit);
}

static void note_unpark(struct rprof_hit *hit, u64 key)
{
	hit->role = RPROF_ROLE_UNPARK;
	hit->key = key;
	rprof_mark_time(hit);
}

/* The native thread has let go of @thread by now, so that is not where its ec is found. */
static void leave_thread(struct rprof_hit *hit, u64 thread)
{
	struct rprof_reader *r = &hit->walker.reader;
	const u64 ec = rprof_word(r, thread + r->vm->layout.thread_ec);
	const bool ended = rprof_thread_status(r, thread) == RPROF_THREAD_KILLED;
	enum rprof_wait wait;
	bool may_be_queued;

	if (rprof_recover(r) || ended || !ec)
		return;
	wait = rprof_wait_of(r, thread, -1, 0);
	may_be_queued = wait != RPROF_WAIT_GVL && rprof_may_be_queued(r, thread);
	rprof_recover(r);

	hit->context.ec = ec;
	hit->weight = RPROF_PARKED_ROAMS;
	note_park(hit, RPROF_ROLE_PARK, thread, wait);
	if (may_be_queued && !hit->skipped)
		note_park(hit, RPROF_ROLE_PARK_IF_QUEUED, thread, RPROF_WAIT_GVL);
}

/* The ec is still that of the fiber that is left. A coroutine lies in its fiber, as an ec does. */
static void switch_fibers(struct rprof_hit *hit, u64 ec, u64 from, u64 to)
{
	struct rprof_reader *r = &hit->walker.reader;
	const struct rprof_layout *l = &r->vm->layout;
	const u64 fiber = rprof_load(r, ec + l->ec_fiber);
	const u64 thread = rprof_load(r, ec + l->ec_thread);
	const bool roams = rprof_coroutine_of(rprof_slow_chain(r), thread);
	const bool scheduled = rprof_scheduler_of(rprof_slow_chain(r), thread);
	const u64 root = rprof_load(r, thread + l->thread_root_fiber);
	enum rprof_wait wait;

	if (rprof_recover(r) || !scheduled || from - fiber >= MAX_FIBER_SIZE)
		return;
	if (fiber + to - from != root)
		note_unpark(hit, ec + to - from);

	wait = rprof_fiber_wait(r, ec).wait;
	rprof_recover(r);
	hit->weight = roams ? RPROF_PARKED_ROAMS : 0;
	if (wait != RPROF_WAIT_NONE)
		note_park(hit, RPROF_ROLE_PARK, ec, wait);
}

static void transfer_hit(struct rprof_hit *hit)
{
	struct rprof_reader *r = &hit->walker.reader;
	u64 args[RPROF_NR_ARGS], ec, left, coming;

	/* The breakpoint may be another session's, and go before the wait ends. */
	if (READ_ONCE(hit->target->parking) != RPROF_PARKING_PROBED)
		return;
	hit->walker.pc_is_saved = true;
	hit->sequence = atomic_read(&hit->source->sampler->gaps[hit->source->event]);
	rprof_call_args(hit->regs, args);
	if (!rprof_hit_reader(hit))
		return;

	/* The function has no unwind information, so the native stack is taken from its caller on. */
	if (hit->walker.native && hit->walker.unwinder.space)
		rprof_unwind_leaf(&hit->walker.unwinder);
	ec = rprof_hit_ec(hit);
	left = rprof_thread_on(r, args[0]);
	coming = rprof_thread_on(r, args[1]);
	if (coming)
		note_unpark(hit, coming);
	if (left)
		leave_thread(hit, left);
	if (ec && !left && !coming)
		switch_fibers(hit, ec, args[0], args[1]);
}

static bool is_probed(const struct rprof_source *source, const struct mm_struct *mm)
{
	const struct rprof_target *target;
	unsigned long tgid;

	rcu_read_lock();
	xa_for_each(&source->sampler->targets.table, tgid, target)
		if (target->mm == mm && READ_ONCE(target->parking) == RPROF_PARKING_PROBED)
			break;
	rcu_read_unlock();
	return target;
}

static int park_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct rprof_target *target;
	int err = -ESRCH;

	rcu_read_lock();
	target = rprof_target_of(&source->sampler->targets, request->process);
	if (target && target->shared) {
		request->spread = xchg(&target->parking, RPROF_PARKING_PROBED) !=
				  RPROF_PARKING_PROBED;
		err = 0;
	}
	rcu_read_unlock();
	return err ?: rprof_uprobe_arm(source, request);
}

const struct rprof_source_ops rprof_park_ops = {
	.size = sizeof(struct rprof_uprobe),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS),
	.price = RPROF_TRAP_STEPPED,
	.never_exempt = true,
	.arm = park_arm,
	.disarm = rprof_uprobe_disarm,
	.hit = transfer_hit,
	.is_for = is_probed,
	.sync = compat_uprobe_sync,
	.release = rprof_uprobe_release,
};
