/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Checks an unwind table, and finds the rule for an address. */
#ifndef RPROF_NATIVE_TABLE_H
#define RPROF_NATIVE_TABLE_H

#include <rprof/map.h>

#include "base/port.h"

/* Returns NULL if @table, which is aligned to 8 bytes, is safe to search; otherwise why not. */
const char *rprof_table_verify(const struct rprof_table *table, size_t size);

/* @address is the file's own. */
struct rprof_rule rprof_table_rule(const struct rprof_table *table, u64 address);

/* The same for a map, whose regions may name the first @nr_tables tables. */
const char *rprof_map_verify(const struct rprof_map *map, size_t size, u32 nr_tables);

/* NULL for an address that the map lacks. */
const struct rprof_region *rprof_map_region(const struct rprof_map *map, u64 address);

#endif
