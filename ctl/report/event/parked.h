/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes an event of its own from wall's notes of parked fibers and M:N threads. */
#ifndef RPROF_REPORT_EVENT_PARKED_H
#define RPROF_REPORT_EVENT_PARKED_H

#include "report/collect/track.h"

struct parked {
	struct track *wall;
	struct track own; /* has no collector until its event is defined */
	const char *name, *fields[CAPTURE_MAX_FIELDS];
	uint32_t nr_fields;
	bool numbers; /* its records have the number of their fiber */
	struct waiter *waiters;
	struct host *hosts;
	uint32_t nr_waiting, nr_numbered;
	uint32_t gaps; /* the latest of the module's count */
	uint64_t unfinished;
};

/* @parked is zeroed, and the rest describes the event of @wall. */
void parked_init(struct parked *parked, struct track *wall, const char *name,
		 const char *const *fields, uint32_t count);

static inline bool is_of_parked(const struct note *note)
{
	return note->role == RPROF_ROLE_PARK || note->role == RPROF_ROLE_PARK_IF_QUEUED ||
	       note->role == RPROF_ROLE_UNPARK;
}

/* Takes those notes, and also RPROF_ROLE_QUEUED. */
void parked_take(struct parked *parked, const struct note *note);

/* A native thread has ended, and with it the waits of its fibers. */
void parked_leave(struct parked *parked, uint32_t cookie, uint32_t tid, uint64_t time_ns);

/* As in struct treatment. */
void parked_settle(struct parked *parked, uint64_t time_ns, bool last);

#endif
