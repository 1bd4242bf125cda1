/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What -e free notes of each process, so that a report can tell survivors from garbage. */
#ifndef RPROF_REPORT_EVENT_COLLECTIONS_H
#define RPROF_REPORT_EVENT_COLLECTIONS_H

#include "report/collect/track.h"
#include "report/event/ledger.h"

/* A zeroed one has written nothing. */
struct collections {
	uint32_t count_event, exit_event; /* 0 until needed */
	struct capture_sample last_exit; /* with a weight of 0 if that one was not written */
};

/* The note is of an RPROF_ORDER_GC, and comes after the deaths that those collections caused. */
void collections_take(struct collections *collections, struct collector *collector,
		      const struct note *note);

/* The process of @note has exited, or runs another program. */
void collections_exit(struct collections *collections, struct collector *collector,
		      const struct note *note, struct ledger_will will);
/* The session ends. */
void collections_finish(struct collections *collections, struct collector *collector);

#endif
