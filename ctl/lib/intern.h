/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers distinct values from 0, in order of first sight. A zeroed table is empty. */
#ifndef RPROF_LIB_INTERN_H
#define RPROF_LIB_INTERN_H

#include "lib/slots.h"

struct string_table {
	struct string_entry *entries;
	uint32_t count;
};

/* @bytes are copied. They were new if the result is the table's earlier count. */
uint32_t intern_string(struct string_table *table, const void *bytes, size_t len);
void string_table_free(struct string_table *table);

struct pair {
	uint32_t first;
	uint32_t second;
};

struct pair_table {
	struct pair *pairs; /* by number */
	uint32_t count;
	struct slots slots;
};

uint32_t intern_pair(struct pair_table *table, uint32_t first, uint32_t second);
void pair_table_free(struct pair_table *table);

#endif
