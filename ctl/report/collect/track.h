/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A track is one event's part of a capture, and notes are what it is made from. */
#ifndef RPROF_REPORT_COLLECT_TRACK_H
#define RPROF_REPORT_COLLECT_TRACK_H

#include <rprof/collect.h>
#include <rprof/record.h>

#include "capture/writer.h"
#include "lib/base.h"

/* A sample from the module, with its thread and its stack in the capture's terms. */
struct note {
	uint64_t time_ns, weight, key;
	uint64_t serial; /* the treatment's to set */
	uint32_t sequence, pid, tid, cookie, vm, event;
	enum rprof_role role;
	bool bare; /* it has none of the rest */
	bool surveyed; /* rprof-inspect made it, by looking at the thread from outside */
	uint32_t thread, stack;
	void *values; /* as the program wrote them */
	size_t values_size;
	struct rprof_labels *labels; /* or NULL */
	uint64_t edition; /* unless it is 0, notes with the same differ only in their statements */
	struct numbered *request; /* that those name, or NULL */
};

void note_own_parts(struct note *note);
void note_free_parts(struct note *note);

/* Makes @to a copy that owns all that it points to. Most notes point to nothing. */
static inline void note_clone(struct note *to, const struct note *from)
{
	*to = *from;
	to->values = NULL;
	if (from->values_size || from->labels) {
		to->values = from->values;
		note_own_parts(to);
	}
}

/* Ends such a copy. */
static inline void note_release(struct note *note)
{
	if (note->values || note->labels)
		note_free_parts(note);
}

/* The same two for a place that holds a copy, or is zeroed, before and after. */
void note_copy(struct note *to, const struct note *from);
void note_free(struct note *note);

/* Takes the labels off such a copy. */
void note_unlabel(struct note *note);

struct track {
	struct rprof_event_plan plan;
	const struct treatment *treatment;
	uint32_t index;
	struct collector *collector;
	struct capture_form usual; /* for a note without values; or of size 0 */
	void *state; /* the treatment's own, zeroed at first */

	uint64_t records;
	uint64_t unfinished; /* began, but the end was not seen */
	uint64_t oldest_call_ns;
};

/* How an event's notes become records. All is optional, and the state lasts as long as the program. */
struct treatment {
	size_t state_size;
	/* Gets the event's notes in order of time. A point that it does not get is a record. */
	void (*take)(struct track *track, struct note *note);
	bool takes_points;
	/* After each drain. Returns the time up to which it holds back no record. */
	uint64_t (*catch_up)(struct track *track, uint64_t time_ns);
	/* Writes what is under way at @time_ns, which with @last is the session's end. */
	void (*settle)(struct track *track, uint64_t time_ns, bool last);
};

/* Of a record that has no weight of its own. */
static inline uint64_t track_weight(const struct track *track)
{
	return track->plan.rate ? NSEC_PER_SEC / track->plan.rate : 1;
}

/* Writes a record of @note that ends at @time_ns. A weight of 0 is the event's own. */
void track_write(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight);

/* The same for a record that has been counted, and is not to be held back. */
void track_put(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight);

#endif
