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
};

/* Stores up to @max addresses, as a sample has them, and returns their number. */
u32 rprof_unwind(struct rprof_unwinder *u, u64 *addresses, u32 max);

/* The same up to the first address in a landmark. */
u32 rprof_unwind_to_landmark(struct rprof_unwinder *u, u64 *addresses, u32 max);

/* Takes the last frame for one that has pushed nothing. False if that cannot be so. */
bool rprof_unwind_leaf(struct rprof_unwinder *u);

#endif
