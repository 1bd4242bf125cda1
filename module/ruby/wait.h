/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads from a thread's own state what it waits for. */
#ifndef RPROF_RUBY_WAIT_H
#define RPROF_RUBY_WAIT_H

#include <rprof/wait.h>

#include "ruby/field.h"
#include "ruby/thread.h"

/* Whether the layout has what the functions below need. */
bool rprof_knows_waits(const struct rprof_layout *layout);

/* The lock that @thread needs in order to run Ruby code. */
static __always_inline u64 rprof_gvl_of(struct rprof_chain *c, u64 thread)
{
	const struct rprof_layout *l = &c->vm->layout;

	if (l->ractor_gvl == RPROF_ABSENT)
		return c->vm->vm + l->vm_gvl;
	return rprof_chain_word(c, thread + l->thread_ractor) + l->ractor_gvl;
}

/* Whether @thread sleeps in Ruby's sense, and can be put in line for the GVL without waking. */
bool rprof_may_be_queued(struct rprof_reader *r, u64 thread);

/* Whether the frame with this @ep runs a method of a class in @owners, which ends in NULL. */
bool rprof_runs_method_of(struct rprof_reader *r, u64 ep, const char *const *owners);

/* The same for the innermost frame of @thread. */
bool rprof_is_in_method_of(struct rprof_reader *r, u64 thread, const char *const *owners);

/* For a thread that blocks in the system call @nr, or -1, whose first argument is @arg. */
enum rprof_wait rprof_wait_of(struct rprof_reader *r, u64 thread, long nr, u64 arg);

extern const struct rprof_field rprof_wait_fields[RPROF_NR_WAITS][RPROF_NR_WAIT_FIELDS];

#endif
