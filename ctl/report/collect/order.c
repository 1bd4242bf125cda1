// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts notes in order of time. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/compare.h"
#include "report/collect/order.h"

struct held_note {
	struct note note;
	uint64_t arrival;
};

void note_order_add(struct note_order *order, const struct note *note)
{
	struct held_note *held = array_push(order->notes, order->count, order->room);

	held->arrival = order->arrivals++;
	note_clone(&held->note, note);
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
		note_release(note);
	}
	order->count -= done;
	memmove(order->notes, order->notes + done, order->count * sizeof(*order->notes));
}
