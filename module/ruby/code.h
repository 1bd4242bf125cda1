/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the names of a method or a block into a code record. */
#ifndef RPROF_RUBY_CODE_H
#define RPROF_RUBY_CODE_H

#include "ruby/chain.h"
#include "ruby/describe.h"

/* What a frame's method entry says. All zeroes if it has none. */
struct rprof_method {
	u64 def, owner;
};

static __always_inline bool rprof_has_cme(const struct rprof_place *place)
{
	return place->cme > RPROF_CME_UNKNOWN;
}

static __always_inline bool rprof_is_loading_place(const struct rprof_place *place)
{
	return place->pc == place->iseq + RPROF_LOADING_PC;
}

void rprof_meet_owner(struct rprof_walker *w, u64 class);

/* The result lasts until the next call. */
static __always_inline const struct rprof_known_owner *rprof_known_owner(struct rprof_walker *w,
									 u64 class)
{
	if (class != w->last_owner.class || !class)
		rprof_meet_owner(w, class);
	return &w->last_owner;
}

/*
 * Fills @w->scratch, but for its id, or fails the reader. @body is that of the place's iseq, if it has
 * a sound one, and otherwise 0. Returns whether the owner is anonymous.
 */
bool rprof_read_code(struct rprof_walker *w, const struct rprof_place *place, u64 body,
		     struct rprof_method method);

#endif
