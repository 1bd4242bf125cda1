/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes the map of a process's machine code, and keeps the tables of its files. */
#ifndef RPROF_INSPECT_STACK_CHART_H
#define RPROF_INSPECT_STACK_CHART_H

#include "inspect/ruby/ruby.h"
#include "native/unwind.h"
#include "ruby/reader.h"

/*
 * Its regions name their tables by key. With @all it has every file, and otherwise only what leads
 * to the lines of a JIT's frames. @known is from an earlier map, or zeroed. The caller frees it.
 */
struct rprof_map *chart_process(struct rprof_reader *r, const struct ruby *ruby,
				struct rprof_jit known, bool all);

/* One with a single region, for a binary that no process has loaded yet. */
struct rprof_map *chart_binary(const struct binary *binary);

/* NULL for a key that no map has had, and for a file without one. It lasts as long as the program. */
const struct rprof_table *chart_table(uint64_t key, size_t *size);

/* Takes over @map, to unwind here. The result lasts until the next call. */
const struct rprof_space *chart_space(struct rprof_map *map);

/* What the link register holds at @ip in that space, if it matters and can be but one thing; or 0. */
uint64_t chart_link(const struct rprof_space *space, uint64_t ip);

#endif
