/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads what is parked: fibers, and M:N threads, which wait while their native thread goes on. */
#ifndef RPROF_RUBY_PARK_H
#define RPROF_RUBY_PARK_H

#include "ruby/wait.h"

/* The fiber scheduler of @thread, or 0. */
static __always_inline u64 rprof_scheduler_of(struct rprof_chain *c, u64 thread)
{
	const u32 offset = c->vm->layout.thread_scheduler;
	const u64 scheduler = offset == RPROF_ABSENT ? 0 : rprof_chain_word(c, thread + offset);

	return RUBY_IS_NIL(scheduler) ? 0 : scheduler;
}

/* The coroutine of an M:N thread, or 0 for a thread that has a native one to itself. */
static __always_inline u64 rprof_coroutine_of(struct rprof_chain *c, u64 thread)
{
	const u32 offset = c->vm->layout.thread_coroutine;

	return offset == RPROF_ABSENT ? 0 : rprof_chain_word(c, thread + offset);
}

/* Whether @thread can be parked, or has a scheduler to park its fibers. */
static __always_inline bool rprof_parks(struct rprof_chain *c, u64 thread)
{
	return rprof_scheduler_of(c, thread) || rprof_coroutine_of(c, thread);
}

/* The M:N thread that runs on @coroutine, or 0 if that is a fiber's or a native thread's own. */
u64 rprof_thread_on(struct rprof_reader *r, u64 coroutine);

/* Whether the latest thread of the latest Ractor is an M:N thread. */
bool rprof_newest_is_mn(struct rprof_reader *r);

struct rprof_fiber_wait {
	enum rprof_wait wait; /* RPROF_WAIT_NONE unless it is the scheduler that has parked it */
	u64 hook; /* the frame of the scheduler's method that Ruby called for the wait, or 0 */
};

/* For the fiber with this @ec, which does not run, or is just being left. */
struct rprof_fiber_wait rprof_fiber_wait(struct rprof_reader *r, u64 ec);

#endif
