/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where in its bytecode a frame is that a JIT's code runs. */
#ifndef RPROF_RUBY_JIT_H
#define RPROF_RUBY_JIT_H

#include "ruby/frame.h"

/* YJIT numbers the words of an iseq in 16 bits. */
#define RPROF_MAX_JIT_WORDS 65535

/* A run of bytecode, and one version of its machine code. */
struct rprof_block {
	u32 first, after; /* in words */
	u32 start, end; /* in bytes, from the start of the JIT's code */
};

/* The Vec of the blocks that start at each word of the iseq with this @body. */
struct rprof_values rprof_yjit_versions(struct rprof_reader *r, const struct rprof_yjit *yjit,
					u64 body);

/* The addresses of those that start at word number @first. */
static inline struct rprof_values rprof_yjit_blocks(struct rprof_reader *r,
						    const struct rprof_yjit *yjit,
						    struct rprof_values versions, u32 first)
{
	const u64 vec = versions.address + (u64)first * RPROF_VEC_SIZEOF;

	return (struct rprof_values){ rprof_word(r, vec + yjit->items),
				      rprof_word(r, vec + RPROF_VEC_LEN) };
}

struct rprof_block rprof_yjit_block(struct rprof_reader *r, const struct rprof_yjit *yjit,
				    u64 block);

/* Whether a JIT's code may be running the frame at @cfp, and so has left its pc behind. */
static inline bool rprof_may_be_in_jit(struct rprof_reader *r, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 iseq;

	if (l->cfp_jit_return == RPROF_ABSENT)
		return false;
	if (rprof_load(r, cfp + l->cfp_jit_return))
		return rprof_load(r, cfp + l->cfp_iseq);
	if (l->body_zjit == RPROF_ABSENT)
		return false;
	iseq = rprof_load(r, cfp + l->cfp_iseq);
	return iseq && rprof_load(r, rprof_load(r, iseq + l->iseq_body) + l->body_zjit);
}

/* What rprof_jit_pc() returns besides a pc. */
#define RPROF_PC_SAVED 0 /* the frame's own is right */
#define RPROF_PC_UNKNOWN 1

/*
 * For such a frame, if it is the innermost of @stack: the pc that the interpreter would have. In
 * the few instructions around a call and a return, it moves the stack's top to the frame whose code
 * runs.
 */
u64 rprof_jit_pc(struct rprof_walker *w, struct rprof_stack *stack);

#endif
