/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Walks a Ruby stack. */
#ifndef RPROF_RUBY_WALK_H
#define RPROF_RUBY_WALK_H

#include "base/ring.h"
#include "native/unwind.h"
#include "ruby/owner.h"
#include "ruby/seen.h"

/*
 * Envs between a frame and its method entry. The deepest metaprogramming seen needs 10. Past this,
 * the frame's label has "(unknown)" for its owner.
 */
#define RPROF_MAX_HOPS 1024

/* The control frames from @cfp, which is the innermost, up to @end. */
struct rprof_stack {
	u64 cfp;
	u64 end;
};

/* A few thousand frames make up most samples of a large application. */
#define RPROF_SENT_IDS 2048

/* Some ids whose records a ring has taken. They stand for content, and so hold in any process. */
struct rprof_sent {
	u64 ids[RPROF_SENT_IDS];
};

/* What struct rprof_owner says of @class. */
struct rprof_known_owner {
	u64 class;
	struct rprof_bytes name;
	bool singleton, anonymous;
};

struct rprof_walker {
	struct rprof_reader reader;
	struct rprof_seen *seen;
	struct rprof_ring *ring; /* takes the records for new frames */
	struct rprof_sent *sent; /* starts zeroed; without it, each process sends its own */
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
	struct rprof_stack stack; /* that it has walked, if any */
	struct rprof_known_owner
		last_owner; /* of a new method, whose callers often have the same */
	bool hint; /* it has met new code of a framework that is not among the @loaded */
	u8 wants_map; /* as in struct rprof_target_info */
	bool during_gc;
	bool moving; /* that may be a compaction, which moves things without a new stamp */
	bool ring_full; /* a record did not fit, so the walk's result is of no use */
};

/*
 * Comes before any other read of the process that @cookie stands for. If this fails, its memory
 * cannot be read at all for now.
 */
bool rprof_walk_begin(struct rprof_walker *w, u32 cookie);

/*
 * Leaves up to RPROF_MAX_FRAMES + 1 ids and marks on the trail of @w->seen, and returns their number.
 * Unless frames were omitted, each has its place there, even one that no backtrace shows.
 */
u32 rprof_walk_trail(struct rprof_walker *w, u64 ec);

/* The @count outermost, innermost first. */
static inline const u64 *rprof_trail_ids(const struct rprof_trail *trail, u32 count)
{
	return trail->ids + RPROF_MAX_FRAMES + 1 - count;
}

/* Walks, and copies all but the hidden frames. */
u32 rprof_walk(struct rprof_walker *w, u64 ec, u64 *frames);

#endif
