/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where a Ruby's code begins and ends a pause of the GC. */
#ifndef RPROF_INSPECT_CODE_PAUSES_H
#define RPROF_INSPECT_CODE_PAUSES_H

#include <stdio.h>

#include "inspect/elf/elf.h"

/* Writes the stores that may do either, and says whether there are any. @out may be NULL. */
bool pauses_put_sites(FILE *out, const struct elf_file *file);

#endif
