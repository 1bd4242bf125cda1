/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Puts notes in order of time. Each CPU has its own ring, so a thread's notes can arrive in any
 * order; but when one is in a ring, so are all that the thread made before it.
 */
#ifndef RPROF_REPORT_COLLECT_ORDER_H
#define RPROF_REPORT_COLLECT_ORDER_H

#include "report/collect/track.h"

/* A zeroed one is empty. */
struct note_order {
	struct held_note *notes;
	size_t count, room;
	uint64_t arrivals;
	bool shuffled; /* those of one ring are not */
};

/* Keeps a copy. */
void note_order_add(struct note_order *order, const struct note *note);

/* Gives each note up to @time_ns, which was before the rings were drained, to its track. */
void note_order_release(struct note_order *order, uint64_t time_ns, struct track *tracks);

#endif
