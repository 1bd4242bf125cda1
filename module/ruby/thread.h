/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the Ruby thread that a native thread is running. */
#ifndef RPROF_RUBY_THREAD_H
#define RPROF_RUBY_THREAD_H

#include "ruby/chain.h"

/* enum rb_thread_status, from vm_core.h. */
enum rprof_thread_status {
	RPROF_THREAD_RUNNABLE,
	RPROF_THREAD_STOPPED,
	RPROF_THREAD_STOPPED_FOREVER,
	RPROF_THREAD_KILLED,
};

/* The layout must have thread_status_bit. */
enum rprof_thread_status rprof_thread_status(struct rprof_reader *r, u64 thread);

#define THREAD_STATUS_MASK 3

static __always_inline enum rprof_thread_status rprof_chain_status(struct rprof_chain *c,
								   u64 thread)
{
	const u32 bit = c->vm->layout.thread_status_bit;

	return rprof_chain_int(c, thread + bit / 8) >> bit % 8 & THREAD_STATUS_MASK;
}

/* The thread pointer of the native thread that runs @thread; 0 for a parked M:N thread. */
u64 rprof_thread_pointer_of(struct rprof_reader *r, u64 thread);

/* The address of that native thread's ruby_current_ec, or 0 if it has none yet. */
u64 rprof_ec_variable(struct rprof_reader *r, u64 thread_pointer);

/* The ec that runs on the native thread with this thread pointer, or 0 if none does. */
u64 rprof_find_ec(struct rprof_reader *r, u64 thread_pointer);

/* For an @ec without frames of the user's: whether its VM is still on the way to the script. */
__cold bool rprof_is_starting(struct rprof_reader *r, u64 ec);

/* Given that a GC is at work: whether it runs on @ec. */
bool rprof_runs_gc(struct rprof_reader *r, u64 ec);

/* Copies Thread#name, up to RPROF_MAX_THREAD_NAME bytes. Returns its length, or 0 for none. */
u32 rprof_thread_name(struct rprof_reader *r, u64 ec, u64 *to);

#endif
