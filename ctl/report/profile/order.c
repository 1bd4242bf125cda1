// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sorts entries by time between a capture's sync records, in a binary heap. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/words.h"
#include "report/profile/order.h"

/* Ties keep the capture's order. Positions wrap around. */
static bool is_before(const struct capture_entry *a, const struct capture_entry *b)
{
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	return (int32_t)(a->position - b->position) < 0;
}

static void release(struct capture_entry *entry)
{
	free((void *)entry->values);
	free((void *)entry->context);
	*entry = (struct capture_entry){};
}

static void push(struct order *order, struct capture_entry entry)
{
	size_t at = order->count;

	entry.position = order->position++;
	entry.values = capture_values_copy(entry.values);
	entry.context = context_copy(entry.context);
	array_append(order->heap, order->count, entry);
	for (; at && is_before(&entry, &order->heap[(at - 1) / 2]); at = (at - 1) / 2)
		order->heap[at] = order->heap[(at - 1) / 2];
	order->heap[at] = entry;
}

static struct capture_entry pop(struct order *order)
{
	struct capture_entry *heap = order->heap;
	const struct capture_entry first = heap[0], last = heap[--order->count];
	size_t at = 0, child;

	for (; (child = 2 * at + 1) < order->count; at = child) {
		if (child + 1 < order->count && is_before(&heap[child + 1], &heap[child]))
			child++;
		if (!is_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

enum capture_status order_read(struct order *order, struct capture_entry *entry, struct error *err)
{
	release(&order->given);

	while (order->status == CAPTURE_ENTRY) {
		order->status = capture_read(order->reader, entry, err);
		if (order->status == CAPTURE_ENTRY)
			push(order, *entry);
		else
			order->sync_ns = order->status == CAPTURE_SYNC ? entry->time_ns :
									 UINT64_MAX;
	}
	if (order->count && order->heap[0].time_ns <= order->sync_ns) {
		*entry = pop(order);
		order->given = *entry;
		return CAPTURE_ENTRY;
	}
	if (order->status != CAPTURE_SYNC)
		return order->status;
	order->status = CAPTURE_ENTRY;
	*entry = (struct capture_entry){ .time_ns = order->sync_ns };
	return CAPTURE_SYNC;
}

void order_free(struct order *order)
{
	for (size_t i = 0; i < order->count; i++)
		release(&order->heap[i]);
	free(order->heap);
	release(&order->given);
}

/* Counts the items up to @time_ns. */
static size_t count_until(const char *sorted, size_t count, size_t size, uint64_t time_ns)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (word_at(sorted + middle * size) <= time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Moves only the items whose times overlap those of the other half. */
static void merge(char *items, size_t half, size_t count, size_t size, char *spare)
{
	const char *right = items + half * size, *const right_end = items + count * size;
	char *to = items + count_until(items, half, size, word_at(right)) * size;
	const char *left = spare, *const left_end = mempcpy(spare, to, right - to);

	while (left < left_end) {
		const char **next = right < right_end && word_at(right) < word_at(left) ? &right :
											  &left;

		to = mempcpy(to, *next, size);
		*next += size;
	}
}

static void merge_sort(char *items, size_t count, size_t size, char *spare)
{
	const size_t half = count / 2;

	if (!half)
		return;
	merge_sort(items, half, size, spare);
	merge_sort(items + half * size, count - half, size, spare);
	if (word_at(items + half * size) < word_at(items + (half - 1) * size))
		merge(items, half, count, size, spare);
}

/*
 * No entry of a capture lies more than seconds from its place, so this takes linear time, and
 * touches little of its spare memory. qsort() would do neither.
 */
void sort_by_time(void *items, size_t count, size_t size)
{
	char *spare = xreallocarray(NULL, count / 2 + 1, size);

	merge_sort(items, count, size, spare);
	free(spare);
}
