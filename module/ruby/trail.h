/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The walker's hot loops, which pass the frames that have been seen before. */
#ifndef RPROF_RUBY_TRAIL_H
#define RPROF_RUBY_TRAIL_H

#include "ruby/frame.h"

/* How far a walk has come on its way out. */
struct rprof_cursor {
	u64 cfp, end;
	u32 place; /* of @cfp on the trail */
};

/* Comes before a walk uses the keys of @count places. */
void rprof_trail_reach(struct rprof_trail *trail, u32 count);

/* Puts an id or a mark that has no key in its place. */
void rprof_trail_put(struct rprof_trail *trail, u32 place, u64 id);

/*
 * Passes frames, and has the new ones described. It may stop short of the last, and does at a veiled
 * page or a failure. Returns whether it got to the end. This and the next are for places that
 * have keys.
 */
bool rprof_follow_trail(struct rprof_walker *w, struct rprof_cursor *at);

/* Passes frames on the trail, through veiled pages. It counts only if rprof_windows_hold() after. */
void rprof_follow_veiled_trail(struct rprof_walker *w, struct rprof_cursor *at);

/*
 * Passes the frames that are in the cache, wherever they lie, until a faster loop can go on.
 * Returns false at one that needs more work, for which it fills @place or fails the reader.
 */
bool rprof_lay_trail(struct rprof_walker *w, struct rprof_cursor *at, struct rprof_place *place);

#endif
