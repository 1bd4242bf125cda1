/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sorted ranges of addresses, each with the DWARF entry that covers it. */
#ifndef RPROF_INSPECT_ELF_SPANS_H
#define RPROF_INSPECT_ELF_SPANS_H

#include <elfutils/libdw.h>

#include "inspect/elf/unwind.h"

struct span {
	struct code_range range;
	Dwarf_Off die;
};

struct spans {
	struct span *list;
	size_t count;
};

/* Adds each range of @die's code. False if that makes too many. */
bool spans_add(struct spans *spans, Dwarf_Die *die);
void spans_sort(struct spans *spans);

/* The span that holds @address, or NULL. Narrows @alike to addresses with the same result. */
const struct span *spans_find(const struct spans *spans, uint64_t address,
			      struct code_range *alike);

static inline void range_narrow(struct code_range *range, uint64_t start, uint64_t end)
{
	if (start > range->start)
		range->start = start;
	if (end < range->end)
		range->end = end;
}

#endif
