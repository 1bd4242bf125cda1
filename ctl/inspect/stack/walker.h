/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs the module's walker here, on another process's memory. */
#ifndef RPROF_INSPECT_STACK_WALKER_H
#define RPROF_INSPECT_STACK_WALKER_H

#include "expr/filter.h"
#include "names/stacks.h"

struct walk {
	/* The caller may set these. */
	u64 ec; /* of a parked fiber, to be taken in place of the one that the thread runs */
	bool waits; /* the thread is in a system call */
	const struct rprof_space *space; /* with the registers, it gives the line in a JIT's code */
	struct rprof_registers registers;
	bool native; /* to unwind too */

	uint32_t count;
	u64 frames[RPROF_MAX_FRAMES + 1];
	uint32_t nr_native;
	u64 addresses[RPROF_MAX_NATIVE];
	bool whole; /* as in a sample */
};

struct walker;

/* Frames are defined in @stacks as they are met. @interrupted is as in struct rprof_walker. */
struct walker *walker_new(struct stacks *stacks, bool interrupted);
void walker_free(struct walker *walker);

/* From now on the records that define frames go to @out, and not into the stacks. */
void walker_write_to(struct walker *walker, FILE *out);

/* Has each run of a program give labels too. @frameworks must be there from the first walk on. */
void walker_label_by(struct walker *walker, const struct rprof_frameworks *frameworks,
		     struct rprof_loaded_frameworks loaded);

/* Comes before a program that may lie where an earlier one did. */
void walker_forget_programs(struct walker *walker);

/* Walks @thread's stack once, as @reader sees it. Each process needs a @cookie of its own. */
void walker_run(struct walker *walker, struct rprof_reader reader, uint32_t cookie, u64 thread,
		struct walk *walk);

/*
 * Runs @program for @thread, whose stack is @walk. The caller has set the ids, the name and the
 * fields in @context. The values and labels that it then holds last until the next call.
 */
bool walker_filter(struct walker *walker, struct rprof_reader reader, uint32_t cookie, u64 thread,
		   struct walk *walk, const struct rprof_program *program,
		   struct rprof_context *context);

#endif
