/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the function through which every exception is raised. */
#ifndef RPROF_INSPECT_CODE_RAISE_H
#define RPROF_INSPECT_CODE_RAISE_H

#include "inspect/elf/elf.h"

/* The address of setup_exception() in a Ruby's file, stripped or not; 0 if it cannot be found. */
uint64_t raise_point(const struct elf_file *file);

#endif
