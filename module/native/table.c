// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks an unwind table, and finds the rule for an address. */
#include "native/table.h"

static const u32 *starts_of(const struct rprof_table *table)
{
	return (const u32 *)(table->rules + table->nr_rules);
}

static const u16 *rules_of(const struct rprof_table *table)
{
	return (const u16 *)(starts_of(table) + table->nr_rows);
}

const char *rprof_table_verify(const struct rprof_table *table, size_t size)
{
	const u32 *starts;
	const u16 *rules;
	u32 i;

	if (size < sizeof(*table) || !table->nr_rows ||
	    size != sizeof(*table) + (u64)table->nr_rules * sizeof(*table->rules) +
			    (u64)table->nr_rows * (sizeof(*starts) + sizeof(*rules)))
		return "the table's size is not that of its parts";
	for (i = 0; i < table->nr_rules; i++)
		if (table->rules[i].kind >= RPROF_NR_RULE_KINDS)
			return "the table has an unknown kind of rule";

	starts = starts_of(table);
	rules = rules_of(table);
	for (i = 0; i < table->nr_rows; i++) {
		if (rules[i] >= table->nr_rules)
			return "a row of the table has no rule";
		if (i && starts[i] <= starts[i - 1])
			return "the table's rows are out of order";
	}
	return NULL;
}

struct rprof_rule rprof_table_rule(const struct rprof_table *table, u64 address)
{
	const u32 *starts = starts_of(table);
	const u32 *row = starts, own = min_t(u64, address, ~0U);
	size_t step = (size_t)1 << (63 - __builtin_clzll(table->nr_rows));

	if (address < starts[0])
		return (struct rprof_rule){};
	/* After this, a power of two of rows is left. */
	if (starts[table->nr_rows - step] <= own)
		row += table->nr_rows - step;
	for (step /= 2; step; step /= 2) {
		/* Or the compiler keeps the step twice. */
		rprof_hide(step);
		if (row[step] <= own)
			row += step;
	}
	return table->rules[rules_of(table)[row - starts]];
}

const char *rprof_map_verify(const struct rprof_map *map, size_t size, u32 nr_tables)
{
	u64 end = 0;
	u32 i;

	if (size < sizeof(*map) || map->nr_regions > RPROF_MAX_REGIONS ||
	    size != RPROF_MAP_SIZE(map->nr_regions) || map->nr_entries > RPROF_MAX_ENTRIES)
		return "the map's size is not that of its parts";
	if (map->jit.code.start > RPROF_USER_WORD_MASK ||
	    map->jit.code.size > RPROF_USER_WORD_MASK - map->jit.code.start)
		return "the JIT's code is not in userspace";

	for (i = 0; i < map->nr_regions; i++) {
		const struct rprof_range range = map->regions[i].range;

		if (range.start < end || check_add_overflow(range.start, range.size, &end) ||
		    end > RPROF_USER_WORD_MASK)
			return "the map's regions overlap, or are not in userspace";
		if (map->regions[i].table > nr_tables)
			return "a region's table has not been sent";
	}
	return NULL;
}

const struct rprof_region *rprof_map_region(const struct rprof_map *map, u64 address)
{
	const struct rprof_region *region = map->regions;
	u32 count = map->nr_regions;

	for (; count > 1; count -= count / 2)
		region += region[count / 2].range.start <= address ? count / 2 : 0;
	return count && rprof_in_range(region->range, address) ? region : NULL;
}
