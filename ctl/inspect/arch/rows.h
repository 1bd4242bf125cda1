/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes up the rows of an unwind table for code that the processor's tools leave without. */
#ifndef RPROF_INSPECT_ARCH_ROWS_H
#define RPROF_INSPECT_ARCH_ROWS_H

#include "inspect/elf/table.h"

/* The caller frees the list. */
struct table_rows rows_for_bare_code(const struct elf_file *file);

#endif
