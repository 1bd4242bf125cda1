/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the capture what each record's thread was working on. */
#ifndef RPROF_REPORT_COLLECT_CONTEXT_H
#define RPROF_REPORT_COLLECT_CONTEXT_H

#include "report/collect/numbering.h"
#include "report/collect/track.h"

/* More than the statements that an application prepares and runs often. */
#define SCRUBBED_BITS 10

/* A zeroed one is ready for use. */
struct contexts {
	struct numbering numbering;
	bool used; /* some record has had one */

	struct held_record *held; /* until their requests have names */
	size_t nr_held;

	struct scrubbed {
		uint64_t hash; /* of the statement as it was written */
		struct capture_text text;
	} scrubbed[1 << SCRUBBED_BITS];
	uint64_t seed;
};

/* Comes before each sample of @thread is written. @note is NULL for one that has no labels. */
void context_state(struct collector *collector, uint32_t thread, const struct note *note);

/* Keeps a record whose request may yet get its name. False if it is to be written now. */
bool context_hold(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight);

/*
 * After the drain up to @time_ns: writes the records that need wait no longer or, with @all, every
 * one. Returns the time up to which none is held.
 */
uint64_t contexts_catch_up(struct contexts *contexts, uint64_t time_ns, bool all);

#endif
