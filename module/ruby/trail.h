/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The walker's two hot loops, which pass the frames that have been seen before. */
#ifndef RPROF_RUBY_TRAIL_H
#define RPROF_RUBY_TRAIL_H

#include "ruby/frame.h"

/* How far a walk has come. */
struct rprof_cursor {
	u64 cfp, end;
	struct rprof_seen_entry *step; /* the place of @cfp on the trail */
	u64 *out;
};

/* Passes frames that are what the trail says. It may stop short of the last of them. */
void rprof_follow_trail(struct rprof_walker *w, struct rprof_cursor *at);

/* The same through veiled pages. It counts only if rprof_windows_hold() afterwards. */
void rprof_follow_veiled_trail(struct rprof_walker *w, struct rprof_cursor *at);

/*
 * Passes the frames that are in the cache and puts them on the trail, until it meets the trail
 * again. Returns false at one that needs more work, for which it fills @place or fails the reader.
 */
bool rprof_lay_trail(struct rprof_walker *w, struct rprof_cursor *at, struct rprof_place *place);

#endif
