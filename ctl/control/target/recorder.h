/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A recorder is one event at work in one session: its state, its counts, and its way out. */
#ifndef RPROF_CONTROL_COLLECT_RECORDER_H
#define RPROF_CONTROL_COLLECT_RECORDER_H

#include "capture/writer.h"
#include "control/collect/event.h"

/* A sample from the module, with its thread and its stack in the capture's terms. */
struct note {
	uint64_t time_ns, weight, key;
	uint64_t serial; /* the event type's to set */
	uint32_t sequence, pid, tid, cookie, vm, event;
	enum rprof_role role;
	bool bare; /* it has none of the rest */
	bool surveyed; /* the collector made it, by looking at the thread from outside */
	uint32_t thread, stack;
	void *values; /* as the program wrote them */
	size_t values_size;
};

/* Replaces the note at @to, which may be zeroed, with a copy that owns its values. */
void note_copy(struct note *to, const struct note *from);
void note_free(struct note *note);

/* Enough for a pool of workers, and an end to a loop that starts new ones. */
#define MAX_NOTICES 64

struct recorder {
	const struct event *event;
	struct link *link;
	struct collector *collector;
	void *state; /* the event type's own */

	uint64_t records;
	uint64_t unfinished; /* began, but the end was not seen */
	uint64_t unreadable, why; /* besides those that the module counts */
	struct rprof_losses losses; /* as far as the capture has them */

	char *notices[MAX_NOTICES];
	uint32_t nr_notices;
};

/* Writes the event's definition to the capture. */
void recorder_init(struct recorder *recorder, const struct event *event,
		   struct collector *collector);
void recorder_free(struct recorder *recorder);

/* Returns 0 or a negative errno. */
int recorder_arm(const struct recorder *recorder, const struct source *source);

/* Writes a record of @note that ends at @time_ns. A weight of 0 is the event's own. */
void recorder_write(struct recorder *recorder, const struct note *note, uint64_t time_ns,
		    uint64_t weight);

/* Tells the user what is not seen: at once, in status, and in every report. */
__printf(2, 3) void recorder_notice(struct recorder *recorder, const char *format, ...);

#endif
