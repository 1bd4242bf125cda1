/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells from a file's code alone who has called a function. */
#ifndef RPROF_INSPECT_CODE_CALLERS_H
#define RPROF_INSPECT_CODE_CALLERS_H

#include "inspect/elf/elf.h"

/* Where the function around @address returns to; 0 if it is exported, or has several callers. */
uint64_t sole_return_address(const struct elf_file *file, uint64_t address);

#endif
