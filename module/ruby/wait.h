/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads from a thread's own state what it waits for. */
#ifndef RPROF_RUBY_WAIT_H
#define RPROF_RUBY_WAIT_H

#include "ruby/field.h"
#include "ruby/thread.h"

enum rprof_wait {
	RPROF_WAIT_NONE, /* it is on a CPU */
	RPROF_WAIT_CPU,
	RPROF_WAIT_GVL,
	RPROF_WAIT_LOCK,
	RPROF_WAIT_IO,
	RPROF_WAIT_SLEEP,

	/* Waits that some Rubies go about in the manner of another kind. */
	RPROF_WAIT_AUTOLOAD, /* a lock */
	RPROF_WAIT_CHILD, /* I/O */
	RPROF_WAIT_RESOLVER, /* I/O */
	RPROF_WAIT_PARKED, /* I/O */
	RPROF_WAIT_RACTOR, /* a sleep */
	RPROF_NR_WAITS
};

/* Whether the layout has what the functions below need. */
bool rprof_knows_waits(const struct rprof_layout *layout);

/* The lock that @thread needs in order to run Ruby code. */
u64 rprof_gvl_of(struct rprof_reader *r, u64 thread);

/* Whether @thread sleeps in Ruby's sense, and can be put in line for the GVL without waking. */
bool rprof_may_be_queued(struct rprof_reader *r, u64 thread);

/* Whether the innermost frame of @thread runs a method of a class in @owners, which ends in NULL. */
bool rprof_is_in_method_of(struct rprof_reader *r, u64 thread, const char *const *owners);

/* For a thread that blocks in the system call @nr, or -1, whose first argument is @arg. */
enum rprof_wait rprof_wait_of(struct rprof_reader *r, u64 thread, long nr, u64 arg);

/* The fields of the event wall: state and wait. */
#define RPROF_NR_WAIT_FIELDS 2
extern const struct rprof_field rprof_wait_fields[RPROF_NR_WAITS][RPROF_NR_WAIT_FIELDS];

#endif
