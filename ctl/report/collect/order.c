// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts notes in order of time. */
#include <stdlib.h>
#include <string.h>

#include "lib/compare.h"
#include "report/collect/order.h"

/* The notes of a drain, with one thread at 1000 Hz. */
#define FIRST_ROOM 256

struct held_note {
	struct note note;
	uint64_t arrival;
};

void note_order_add(struct note_order *order, const struct note *note)
{
	struct held_note *held;

	if (order->count == order->room) {
		order->room = 2 * order->room ?: FIRST_ROOM;
		order->notes = xreallocarray(order->notes, order->room, sizeof(*order->notes));
	}
	held = &order->notes[order->count++];
	*held = (struct held_note){ .arrival = order->arrivals++ };
	note_copy(&held->note, note);
	order->shuffled |= held > order->notes && note->time_ns < held[-1].note.time_ns;
}

static int by_time(const void *a, const void *b)
{
	const struct held_note *x = a, *y = b;

	return compare(x->note.time_ns, y->note.time_ns) ?: compare(x->arrival, y->arrival);
}

void note_order_release(struct note_order *order, uint64_t time_ns, struct track *tracks)
{
	size_t done;

	if (!order->count)
		return;
	if (order->shuffled)
		qsort(order->notes, order->count, sizeof(*order->notes), by_time);
	order->shuffled = false;
	for (done = 0; done < order->count && order->notes[done].note.time_ns <= time_ns; done++) {
		struct note *note = &order->notes[done].note;

		tracks[note->event].treatment->take(&tracks[note->event], note);
		note_free(note);
	}
	order->count -= done;
	memmove(order->notes, order->notes + done, order->count * sizeof(*order->notes));
}
