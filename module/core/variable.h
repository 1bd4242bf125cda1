/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the machine remembers about where variables are, and the screen goes by. */
#ifndef RPROF_CORE_VARIABLE_H
#define RPROF_CORE_VARIABLE_H

#include "core/item.h"

/* The path of what Ruby has written in Ruby starts so. Under it, each iseq has a yes or a no. */
extern const char rprof_internal[];

/* Up to Ruby 3.2, smaller numbers than this stand for an iseq that is not compiled. */
#define FIRST_JIT_ADDRESS 4

enum rprof_local_role {
	RPROF_LOCAL_PLAIN,
	RPROF_LOCAL_MISSING,
	RPROF_LOCAL_BLOCK, /* &block, which is filled in only when it is used as an object */
};

/* Where a name leads from one iseq. It is remembered under the two. */
union rprof_local {
	u64 answer;
	struct {
		u16 slot; /* words below the ep */
		u16 hops; /* envs up from the frame's */
		u32 role;
	};
};

/*
 * The way to one variable in all the plain objects that share a key. It is remembered under the
 * variable's name less its first byte, and inverted so that it is never 0.
 */
union rprof_route {
	u64 answer;
	struct {
		u32 index;
		u16 pointer_at; /* where the object points to its variables; 0 if it embeds them */
		u16 count_at; /* where it says how many it has room for, if objects differ in that */
	};
};

/* An object's shape or, in a Ruby without them, its class; and whether it embeds its variables. */
static __always_inline u64 rprof_route_key(u64 flags, u64 class)
{
	if (flags >> SHAPE_FLAG_SHIFT)
		return flags & (~0ULL << SHAPE_FLAG_SHIFT | ROBJECT_STORAGE_FLAGS);
	return class | (flags & ROBJECT_STORAGE_FLAGS ? 0 : 1);
}

static __always_inline bool rprof_has_variables(u64 env_flags)
{
	return !(env_flags & VM_FRAME_FLAG_CFRAME) &&
	       (env_flags & VM_FRAME_MAGIC_MASK) != VM_FRAME_MAGIC_DUMMY;
}

/*
 * Whether the frame that is running may have variables in registers, which a JIT writes back only
 * when it calls a method. Runs inside rprof_peek_begin().
 */
static __always_inline bool rprof_peek_compiled(struct rprof_memory *memory,
						const struct rprof_vm *vm, u64 cfp, u64 iseq)
{
	const struct rprof_layout *l = &vm->layout;
	u64 body, word = 0;

	if (vm->habits & RPROF_HABIT_TIDY_JIT)
		return false;
	if (l->cfp_jit_return != RPROF_ABSENT)
		rprof_peek(memory, word, cfp + l->cfp_jit_return, fault);
	rprof_peek(memory, body, iseq + l->iseq_body, fault);
	if (!word && l->body_zjit != RPROF_ABSENT)
		rprof_peek(memory, word, body + l->body_zjit, fault);
	if (!word && l->body_jit_entry != RPROF_ABSENT)
		rprof_peek(memory, word, body + l->body_jit_entry, fault);
	return word >= FIRST_JIT_ADDRESS;
fault:
	return true;
}

#endif
