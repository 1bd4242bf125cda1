/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads the machine code that YJIT has generated in a live process. That serves to place breakpoints,
 * so only a processor with RPROF_HAS_WATCHPOINTS has these functions.
 */
#ifndef RPROF_INSPECT_ARCH_JIT_CODE_H
#define RPROF_INSPECT_ARCH_JIT_CODE_H

#include <rprof/map.h>

#include "base/port.h"
#include "inspect/elf/unwind.h"

/* Where a block leads. */
struct jit_edges {
	uint64_t next; /* by its last jump, or by running on; 0 if neither */
	uint64_t branches[32]; /* by its first conditional jumps */
	size_t nr_branches;
};

struct jit_edges jit_code_edges(struct rprof_memory *memory, struct code_range code);

/* Fills in which variables are in registers at the address of @entry, or else makes it blind. */
void jit_code_find_variables(struct rprof_memory *memory, struct rprof_entry *entry);

#endif
