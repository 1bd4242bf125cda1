/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers distinct addresses or hashes from 0, in 16 to 24 bytes each. A zeroed table is empty. */
#ifndef RPROF_LIB_ADDRESS_H
#define RPROF_LIB_ADDRESS_H

#include "lib/slots.h"

#define ADDRESS_UNKNOWN UINT32_MAX

struct address_table {
	uint64_t *addresses; /* by number */
	uint32_t count;
	struct slots slots;
};

/* @address was new if the result is the table's earlier count. */
uint32_t address_intern(struct address_table *table, uint64_t address);
uint32_t address_find(const struct address_table *table, uint64_t address);
void address_table_free(struct address_table *table);

/* Reads all of @text as hexadecimal, with or without 0x. */
bool address_parse(const char *text, size_t len, uint64_t *address);

#endif
