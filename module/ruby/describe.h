/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives a frame its id, and sends its line and names when they are new. */
#ifndef RPROF_RUBY_DESCRIBE_H
#define RPROF_RUBY_DESCRIBE_H

#include "ruby/walk.h"

/* Stands for a method entry beyond RPROF_MAX_HOPS. */
#define RPROF_CME_UNKNOWN 1

/* Added to an iseq's address, this makes the pc of the frame of a file that is being compiled. */
#define RPROF_LOADING_PC 4

/* What identifies a frame. A C frame has only a cme, and top-level code has none. */
struct rprof_place {
	u64 iseq;
	u64 pc;
	u64 cme;
};

/* The bytecode of the method that @cme defines; 0 if it is not written with def. */
u64 rprof_method_iseq(struct rprof_reader *r, u64 cme);

/* Returns the frame's id, or the mark that says why it has none. May set @w->ring_full. */
u64 rprof_describe(struct rprof_walker *w, const struct rprof_place *place);

#endif
