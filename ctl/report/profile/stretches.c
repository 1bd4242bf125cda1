// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sorts, joins and searches stretches of time. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/compare.h"
#include "report/profile/stretches.h"

static int compare_owners(const struct stretch *a, const struct stretch *b)
{
	return compare(a->session, b->session) ?: compare(a->pid, b->pid);
}

static int by_start(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return compare_owners(a, b) ?: compare(a->from_ns, b->from_ns);
}

void stretches_join(struct stretches *stretches, uint64_t gap_ns)
{
	struct stretch *last = stretches->list;

	if (!stretches->count)
		return;
	qsort(stretches->list, stretches->count, sizeof(*last), by_start);
	for (size_t i = 1; i < stretches->count; i++) {
		const struct stretch *next = &stretches->list[i];

		if (compare_owners(last, next) ||
		    next->from_ns - MIN(gap_ns, next->from_ns) > last->to_ns)
			*++last = *next;
		else
			last->to_ns = MAX(last->to_ns, next->to_ns);
	}
	stretches->count = last + 1 - stretches->list;
}

const struct stretch *stretches_find(const struct stretches *stretches, const struct stretch *like)
{
	const struct stretch end = { like->session, like->pid, .from_ns = like->to_ns };
	size_t low = 0, high = stretches->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (by_start(&stretches->list[middle], &end) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && !compare_owners(&stretches->list[low - 1], like) ? &stretches->list[low - 1] :
									 NULL;
}
