/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What -e free notes of each process, so that a report can tell survivors from garbage. */
#ifndef RPROF_CONTROL_EVENT_COLLECTIONS_H
#define RPROF_CONTROL_EVENT_COLLECTIONS_H

#include "control/collect/ledger.h"
#include "control/collect/roster.h"

/* A zeroed one has written nothing. */
struct collections {
	uint32_t count_event, exit_event; /* 0 until needed */
	struct capture_sample last_exit; /* with a weight of 0 if that one was not written */
};

/* What a visit keeps. */
struct collections_seen {
	uint64_t started, finished;
};

/* The event's tend(). It makes notes for collections_take(), which so come after their deaths. */
int collections_look(struct recorder *recorder, const struct member *member, struct visit *visit,
		     struct error *err);
void collections_take(struct collections *collections, struct collector *collector,
		      const struct note *note);

/* The process of @note has exited, or runs another program. */
void collections_exit(struct collections *collections, struct collector *collector,
		      const struct note *note, struct ledger_will will);
/* The session ends. */
void collections_finish(struct collections *collections, struct collector *collector);

#endif
