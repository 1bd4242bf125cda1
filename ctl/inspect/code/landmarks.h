/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the interpreter's loop and the functions that enter it, in a file that may be stripped. */
#ifndef RPROF_INSPECT_CODE_LANDMARKS_H
#define RPROF_INSPECT_CODE_LANDMARKS_H

#include <rprof/map.h>

#include "inspect/elf/elf.h"

/* From an @address in the loop. All are the file's own addresses, and empty if none is found. */
struct rprof_landmarks landmarks_around(const struct elf_file *file, uint64_t address);

#endif
