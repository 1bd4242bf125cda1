// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Remembers which addresses have which native frame. */
#include <stdlib.h>
#include <string.h>

#include "lib/intern.h"
#include "report/collect/ranges.h"

#define NUMBER_BITS 16
/* At this many, all are forgotten, and asked for again when they recur. */
#define MAX_RANGES (1 << NUMBER_BITS)

struct named {
	uint64_t start, end;
	struct native native;
};

/* Its ranges are in order. Only a word for each moves, to make room for one more. */
struct space {
	uint64_t *starts; /* the low bits of an address, and below them a number among all */
	uint32_t count;
};

static struct address_table numbers;
static struct space *spaces; /* by those */
static struct named *all;
static uint32_t nr_ranges;

#define HINT_SHIFT 8

/* The range that was last found near an address. */
static struct hint {
	uint64_t space, start, end, named;
} hints[2048];

/* The last that starts at or before @address, or else the first. There must be one. */
static inline const uint64_t *nearest(const struct space *space, uint64_t address)
{
	const uint64_t *at = space->starts, most = address << NUMBER_BITS | (MAX_RANGES - 1);

	for (size_t count = space->count; count > 1; count -= count / 2)
		at = at[count / 2] <= most ? at + count / 2 : at;
	return at;
}

const struct native *range_find(uint64_t space, uint64_t address)
{
	struct hint *hint = &hints[(address >> HINT_SHIFT) % ARRAY_SIZE(hints)];
	const struct named *named;
	uint32_t number;

	if (hint->space == space && address >= hint->start && address < hint->end)
		return &all[hint->named].native;
	number = address_find(&numbers, space);
	if (number == ADDRESS_UNKNOWN)
		return NULL;
	named = &all[*nearest(&spaces[number], address) % MAX_RANGES];
	if (named->start > address || address >= named->end)
		return NULL;
	*hint = (struct hint){ space, named->start, named->end, named - all };
	return &named->native;
}

void ranges_forget(void)
{
	for (uint32_t i = 0; i < numbers.count; i++)
		free(spaces[i].starts);
	address_table_free(&numbers);
	nr_ranges = 0;
	memset(hints, 0, sizeof(hints));
}

void range_add(uint64_t space, uint64_t start, uint64_t end, struct native native)
{
	uint32_t count, at = 0;
	struct space *own;

	if (nr_ranges == MAX_RANGES)
		ranges_forget();
	count = numbers.count;
	if (address_intern(&numbers, space) == count)
		array_append(spaces, count, (struct space){});
	own = &spaces[address_find(&numbers, space)];

	if (own->count) {
		const uint64_t *before = nearest(own, end - 1);
		const struct named *named = &all[*before % MAX_RANGES];

		if (named->start < end && named->end > start)
			return;
		at = before - own->starts + (named->start < end);
	}
	own->starts = array_make_room(own->starts, own->count, sizeof(*own->starts));
	memmove(own->starts + at + 1, own->starts + at, (own->count++ - at) * sizeof(*own->starts));
	own->starts[at] = start << NUMBER_BITS | nr_ranges;
	array_append(all, nr_ranges, ((struct named){ start, end, native }));
}
