/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Walks a Ruby stack. */
#ifndef RPROF_RUBY_WALK_H
#define RPROF_RUBY_WALK_H

#include "base/ring.h"
#include "native/unwind.h"
#include "ruby/reader.h"
#include "ruby/seen.h"

/*
 * Envs between a frame and its method entry. The deepest metaprogramming seen needs 10. Past this,
 * the frame's label has "(unknown)" for its owner.
 */
#define RPROF_MAX_HOPS 1024

struct rprof_walker {
	struct rprof_reader reader;
	struct rprof_seen *seen;
	struct rprof_ring *ring; /* takes the records for new frames */
	struct rprof_code *scratch; /* RPROF_MAX_CODE bytes */
	u64 seed;
	bool from_user; /* the thread was in userspace, and not in the kernel */
	bool interrupted; /* the thread stopped at any instruction, and not in a call */
	bool hurried; /* a deep stack overruns at once, and a program gets only the walk's budget */
	bool late_pc; /* the innermost pc is still at the start of the instruction that runs */
	bool pc_is_saved; /* the thread is in a call that a JIT stores the pc for */
	bool native; /* the frames are to go beside native ones; see RPROF_ID_SEAM */
	struct rprof_unwinder unwinder; /* without a space if there is no map */
	const struct rprof_frameworks *frameworks; /* NULL if records get no labels */
	struct rprof_loaded_frameworks loaded; /* none without those */

	u64 stamp;
	bool hint; /* it has met new code of a framework that is not among the @loaded */
	u8 wants_map; /* as in struct rprof_target_info */
	bool during_gc;
	bool ring_full; /* a record did not fit, so the walk's result is of no use */
};

/*
 * Comes before any other read of the process that @cookie stands for. If this fails, its memory
 * cannot be read at all for now.
 */
bool rprof_walk_begin(struct rprof_walker *w, u32 cookie);

/* Stores up to RPROF_MAX_FRAMES + 1 ids and marks, innermost first, and returns their number. */
u32 rprof_walk(struct rprof_walker *w, u64 ec, u64 *frames);

#endif
