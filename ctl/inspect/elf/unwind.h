/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bounds of a file's functions, from the unwind tables that stripping leaves, or its symbols. */
#ifndef RPROF_INSPECT_ELF_UNWIND_H
#define RPROF_INSPECT_ELF_UNWIND_H

#include "inspect/elf/elf.h"

struct code_range {
	uint64_t start, end;
};

/* The function, or the cold part of one, that holds @address. */
bool unwind_function(const struct elf_file *file, uint64_t address, struct code_range *range);

/* Where each function in the tables starts, for the caller to free; none if there are over @max. */
uint64_t *unwind_starts(const struct elf_file *file, size_t max, size_t *count);

#endif
