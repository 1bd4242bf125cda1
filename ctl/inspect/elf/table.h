/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a file's .eh_frame into the table by which the handlers unwind. */
#ifndef RPROF_INSPECT_ELF_TABLE_H
#define RPROF_INSPECT_ELF_TABLE_H

#include <rprof/map.h>

#include "inspect/elf/elf.h"

/* Its rule holds up to the next one's start. */
struct table_row {
	uint64_t start;
	struct rprof_rule rule;
};

/* In order. */
struct table_rows {
	struct table_row *list;
	size_t count;
};

/*
 * With the caller's @own rows where the file has none. NULL if that gives no table that a session
 * could hold. The caller frees it.
 */
struct rprof_table *table_of_file(const struct elf_file *file, struct table_rows own, size_t *size);

#endif
