/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Looks at the parked fibers of a survey's threads. */
#ifndef RPROF_INSPECT_STACK_FIBERS_H
#define RPROF_INSPECT_STACK_FIBERS_H

#include "inspect/stack/survey.h"
#include "ruby/park.h"

struct surveyed_fiber {
	u64 object, ec;
	struct surveyed_thread *thread;
};

struct surveyed_fibers {
	struct surveyed_fiber *list; /* in the order of their threads; the caller frees it */
	size_t count;
};

/*
 * Lists the fibers that have frames. The heap is read only if some thread has switched fibers and,
 * with @scheduled, has a scheduler. After a failure, @err is a notice, and the list is incomplete.
 */
int fibers_survey(struct survey *survey, bool scheduled, struct surveyed_fibers *fibers,
		  struct error *err);

/* False if it runs now, or has ended. */
bool fiber_is_parked(struct survey *survey, const struct surveyed_fiber *fiber);

/* What it waits for, as text that the caller frees. */
char *fiber_describe(struct survey *survey, struct rprof_fiber_wait wait);

#endif
