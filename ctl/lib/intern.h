/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Numbers distinct values from 0, in order of first sight: a value was new if its number is the
 * table's earlier count. A zeroed table is empty.
 */
#ifndef RPROF_LIB_INTERN_H
#define RPROF_LIB_INTERN_H

#include <string.h>

#include "lib/array.h"

/* What a search gives for a value that has no number. */
#define ADDRESS_UNKNOWN UINT32_MAX

struct string_table {
	char **strings; /* by number: a copy, which never moves and is followed by a NUL */
	uint32_t count;
	struct string_entry *entries;
};

uint32_t intern_string(struct string_table *table, const void *bytes, size_t len);
uint32_t intern_text(struct string_table *table, const char *text);
uint32_t string_find(const struct string_table *table, const void *bytes, size_t len);
void string_table_free(struct string_table *table);

/*
 * An index into an array of distinct keys of eight bytes, which come by the million. With open
 * addressing, and at most half full, it takes 8 to 16 bytes for each, where uthash takes 80.
 */
struct slots {
	uint32_t *numbers; /* a key's place in the array plus one, or 0 */
	unsigned int bits;
	uint64_t multiplier;
};

/* For hashes too. */
struct address_table {
	uint64_t *addresses; /* by number */
	uint32_t count;
	struct slots slots;
};

uint32_t address_intern(struct address_table *table, uint64_t address);
uint32_t address_find(const struct address_table *table, uint64_t address);
void address_table_free(struct address_table *table);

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

/* Points to a pair's item in @array, which grows with @table and may move. A new one is zeroed. */
#define pair_item(table, array, first, second)                                      \
	({                                                                          \
		const uint32_t known_ = (table)->count;                             \
		const uint32_t number_ = intern_pair(table, first, second);         \
		if (number_ == known_) {                                            \
			(array) = array_make_room(array, known_, sizeof(*(array))); \
			memset(&(array)[known_], 0, sizeof(*(array)));              \
		}                                                                   \
		&(array)[number_];                                                  \
	})

#endif
