/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a file's .eh_frame into the table by which the handlers unwind. */
#ifndef RPROF_INSPECT_ELF_TABLE_H
#define RPROF_INSPECT_ELF_TABLE_H

#include <rprof/map.h>

#include "inspect/elf/elf.h"

/* NULL if the file has none that a session could hold. The caller frees it. */
struct rprof_table *table_of_file(const struct elf_file *file, size_t *size);

#endif
