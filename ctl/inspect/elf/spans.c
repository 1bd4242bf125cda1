// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sorted ranges of addresses, each with the DWARF entry that covers it. */
#include <stdlib.h>

#include "inspect/elf/spans.h"
#include "lib/array.h"
#include "lib/compare.h"

/* Their list takes 24 MiB. */
#define MAX_SPANS (1 << 20)

bool spans_add(struct spans *spans, Dwarf_Die *die)
{
	struct span span = { .die = dwarf_dieoffset(die) };
	Dwarf_Addr base;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(die, at, &base, &span.range.start, &span.range.end)) > 0) {
		if (spans->count == MAX_SPANS)
			return false;
		/* What the linker discards is left at 0. */
		if (span.range.start && span.range.start < span.range.end)
			array_append(spans->list, spans->count, span);
	}
	return true;
}

static int by_start(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	return compare(x->range.start, y->range.start) ?: compare(x->range.end, y->range.end);
}

void spans_sort(struct spans *spans)
{
	if (spans->count)
		qsort(spans->list, spans->count, sizeof(*spans->list), by_start);
}

const struct span *spans_find(const struct spans *spans, uint64_t address, struct code_range *alike)
{
	size_t low = 0, high = spans->count;
	const struct span *span;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (spans->list[middle].range.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < spans->count)
		range_narrow(alike, 0, spans->list[low].range.start);
	if (!low)
		return NULL;
	span = &spans->list[low - 1];
	if (address >= span->range.end) {
		range_narrow(alike, span->range.end, UINT64_MAX);
		return NULL;
	}
	range_narrow(alike, span->range.start, span->range.end);
	return span;
}
