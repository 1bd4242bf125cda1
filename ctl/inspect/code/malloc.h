/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where to probe an allocator. */
#ifndef RPROF_INSPECT_CODE_MALLOC_H
#define RPROF_INSPECT_CODE_MALLOC_H

#include "inspect/elf/elf.h"

/*
 * Writes a site for each of its functions, whose point's kind is an enum rprof_call; none if @file
 * has no malloc(). Only with @tracks are those that free among them, and the others' returns.
 */
void malloc_put_sites(FILE *out, const struct elf_file *file, bool tracks);

#endif
