/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Walks a native stack in userspace, by the tables of its files. */
#ifndef RPROF_NATIVE_UNWIND_H
#define RPROF_NATIVE_UNWIND_H

#include <rprof/map.h>
#include <rprof/record.h>

#include "base/port.h"

/* 128 KiB: a few times the places from which a large application's native code calls. */
#define RPROF_RULE_BITS 13

struct rprof_known_rule {
	u64 key;
	struct rprof_rule rule;
};

/* It starts zeroed. */
struct rprof_rule_cache {
	struct rprof_known_rule slots[1 << RPROF_RULE_BITS];
	u32 region; /* the number of the one that was found last, in whatever map */
};

/* Of a deeper stack, only the outer frames are on the trail. */
#define RPROF_NATIVE_TRAIL 256

/* A step to a caller. */
struct rprof_return {
	u64 slot, word; /* where the return address was, and that */
	u64 bp_at, bp; /* the same for the callee's bp, if the step needed it; 0 for a register */
};

/*
 * The outer end of the last walk, if that was whole. A walk that comes to one of its frames need only
 * check that the same words lie outside that. It starts zeroed, and is forgotten by clearing @count.
 */
struct rprof_native_trail {
	u64 salt;
	u32 count;
	u32 nr_fresh, nr_with_bp;
	struct rprof_return *next; /* the walk is not past this one */
	struct rprof_return steps[RPROF_NATIVE_TRAIL + 1]; /* they end before the last */
	struct rprof_return fresh[RPROF_NATIVE_TRAIL];
	u16 with_bp[RPROF_NATIVE_TRAIL]; /* the numbers of the fresh steps that needed one */
};

/* The code of one process. */
struct rprof_space {
	const struct rprof_map *map; /* verified */
	const struct rprof_table *const *tables; /* by number, less one */
	u64 salt; /* from rprof_map_salt() */
};

/* Maps that give each address the same rule have the same salt, and so share what is cached. */
u64 rprof_map_salt(const struct rprof_map *map, u64 seed);

enum rprof_unwound {
	RPROF_UNWOUND_WHOLE,
	RPROF_UNWOUND_LANDMARK, /* as was asked for */
	RPROF_UNWOUND_TOO_DEEP,
	RPROF_UNWOUND_NO_RULE,
	RPROF_UNWOUND_UNMAPPED,
	RPROF_UNWOUND_BROKEN,
};

struct rprof_unwinder {
	const struct rprof_space *space;
	struct rprof_memory *memory;
	struct rprof_rule_cache *cache;

	/* Those of the innermost frame and, after a walk, of the last that it stored. */
	struct rprof_registers registers;
	enum rprof_unwound end; /* why it stopped there */
	u32 kept;
	struct rprof_range plain_jit; /* the code whose frames all have one size */
	u64 bp_at; /* unless it is 0, the bp is still to be read there */
};

/*
 * Finds up to @max addresses, as a sample has them. It stores the innermost, and returns their number.
 * Outside those lie the @u->kept outermost of the last walk on @trail.
 */
u32 rprof_unwind(struct rprof_unwinder *u, struct rprof_native_trail *trail, u64 *addresses,
		 u32 max);

/* The same up to the first address in a landmark. */
u32 rprof_unwind_to_landmark(struct rprof_unwinder *u, u64 *addresses, u32 max);

/* Takes the last frame for one that has pushed nothing. False if that cannot be so. */
bool rprof_unwind_leaf(struct rprof_unwinder *u);

#endif
