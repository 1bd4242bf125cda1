/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where layouts come from: the built-in tables, DWARF, and a cache of what DWARF gave. */
#ifndef RPROF_INSPECT_LAYOUT_LAYOUT_H
#define RPROF_INSPECT_LAYOUT_LAYOUT_H

#include <rprof/layout.h>

#include "inspect/elf/elf.h"

/* A version as one number that sorts. */
#define RUBY_VERSION(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))
#define RUBY_SERIES(version) ((version) / 1000)

/* Returns 0 for text that is no version. */
unsigned int ruby_version_number(const char *text);

struct layout_table {
	const char *version;
	struct rprof_layout layout;
};

/* The built-in tables for @version, best first: the one at @rank, or NULL past the last. */
const struct layout_table *layout_nearest(unsigned int version, size_t rank);

bool layout_cached(const struct elf_file *file, struct rprof_layout *layout);
void layout_cache(const struct elf_file *file, const struct rprof_layout *layout);

/* From the DWARF in @file or, as @pid's root has it, in its debug file. */
int layout_derive(const struct elf_file *file, pid_t pid, struct rprof_layout *layout,
		  struct error *err);

#endif
