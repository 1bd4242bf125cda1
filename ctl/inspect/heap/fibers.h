/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the fibers of a process. Ruby keeps no list of them, so they are looked for in the heap. */
#ifndef RPROF_INSPECT_HEAP_FIBERS_H
#define RPROF_INSPECT_HEAP_FIBERS_H

#include "inspect/ruby/ruby.h"
#include "ruby/reader.h"

/* Each takes two mappings, so Linux allows a third of this unless it is told otherwise. */
#define MAX_FIBERS 100000

struct found_fiber {
	u64 object, ec;
};

struct fiber_list {
	struct found_fiber *fibers; /* the caller frees them */
	size_t count;
};

/* The first fiber of @thread, if the thread has ever left it for another; or else zeroes. */
struct found_fiber fiber_left_by(struct rprof_reader *r, u64 thread);

/*
 * Lists the fibers that have frames, given any one fiber. It reads all of the smallest slots. After
 * a failure, the list has those that were found.
 */
int fibers_find(const struct ruby *ruby, struct found_fiber known, struct fiber_list *list,
		struct error *err);

#endif
