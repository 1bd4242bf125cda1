/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the line of source that an address is in, from DWARF. */
#ifndef RPROF_INSPECT_ELF_LINES_H
#define RPROF_INSPECT_ELF_LINES_H

#include <limits.h>

#include "inspect/elf/unwind.h"

struct lines;

struct source_line {
	char path[PATH_MAX]; /* the same for all of a function */
	int line;
};

/* NULL if @file has no DWARF, or too much. @shared is its dwz file or NULL. Both must stay open. */
struct lines *lines_open(const struct elf_file *file, const struct elf_file *shared);
void lines_close(struct lines *lines);

/*
 * Gives a line of the function itself: for inlined code that of the outermost call, and for code
 * that it includes from another file its first. Narrows @alike, which starts as the function's
 * bounds, to the addresses that have the same result.
 */
bool lines_find(struct lines *lines, uint64_t address, struct code_range *alike,
		struct source_line *found);

#endif
