/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the capture what each record's thread was working on. */
#ifndef RPROF_REPORT_COLLECT_CONTEXT_H
#define RPROF_REPORT_COLLECT_CONTEXT_H

#include "report/collect/numbering.h"
#include "report/collect/track.h"

/* More than the statements that an application prepares and runs often. */
#define SCRUBBED_BITS 10
/* And than its busy endpoints. */
#define NAME_BITS 8

/* A zeroed one is ready for use. */
struct contexts {
	struct numbering numbering;
	bool used; /* some record has had one */

	/* What was stated last, if its name was final. */
	uint64_t edition;
	uint32_t thread;
	bool in_statement;

	struct held_record *held; /* until their requests have names */
	size_t nr_held;

	struct scrubbed {
		uint64_t hash; /* of the statement as it was written */
		uint32_t label;
	} scrubbed[1 << SCRUBBED_BITS];
	uint64_t seed;

	/* Spares most requests a search of all names. */
	struct recent_name {
		uint32_t label, len;
		char text[56];
	} names[1 << NAME_BITS];
};

/* Comes before each sample of @thread is written. @note is NULL for one that has no labels. */
void context_state(struct collector *collector, uint32_t thread, const struct note *note);

/* Whether only the statement can differ from what was stated last. Its request then has its name. */
static inline bool context_is_stated(const struct contexts *contexts, const struct note *note)
{
	return note->edition && note->edition == contexts->edition &&
	       note->thread == contexts->thread;
}

/* context_state() for such a note. */
void context_restate(struct collector *collector, const struct note *note);

/* Keeps a record whose request may yet get its name. False if it is to be written now. */
bool context_hold(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight);

/*
 * After the drain up to @time_ns: writes the records that need wait no longer or, with @all, every
 * one. Returns the time up to which none is held.
 */
uint64_t contexts_catch_up(struct contexts *contexts, uint64_t time_ns, bool all);

#endif
