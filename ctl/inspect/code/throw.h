/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where Ruby throws the exceptions that it has no room to raise in the usual way. */
#ifndef RPROF_INSPECT_CODE_THROW_H
#define RPROF_INSPECT_CODE_THROW_H

#include "inspect/elf/elf.h"

/* Writes sites whose point has an enum rprof_throw, and the register with the exception. */
void throw_put_sites(FILE *out, const struct elf_file *file);

#endif
