/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the machine code that YJIT has generated in a live process. */
#ifndef RPROF_INSPECT_ARCH_JIT_CODE_H
#define RPROF_INSPECT_ARCH_JIT_CODE_H

#include <rprof/map.h>

#include "base/port.h"
#include "inspect/elf/unwind.h"

/* Whether the block with this @code jumps to @address, or runs on into it. */
bool jit_code_leads_to(struct rprof_memory *memory, struct code_range code, uint64_t address);

/* Fills in which variables are in registers at the address of @entry, or else makes it blind. */
void jit_code_find_variables(struct rprof_memory *memory, struct rprof_entry *entry);

#endif
