/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The entries of a capture, counted or in order of time: what every format is made from. */
#ifndef RPROF_REPORT_PROFILE_H
#define RPROF_REPORT_PROFILE_H

#include "capture/reader.h"

/* Stands for a stack that has no frames. */
#define NO_FRAMES "(no Ruby frames)"

/* Counts for the pairs (event, key) that occur. */
struct tally {
	struct pair_table keys;
	uint64_t *counts;
};

struct event_totals {
	uint64_t samples;
	uint64_t lost;
};

struct timed_entry {
	struct capture_entry entry;
	size_t position; /* in the capture */
};

struct profile {
	/* The caller sets these three, and zeroes the rest. */
	const char *name;
	const char *only_event; /* NULL for all */
	bool keep_entries; /* for a format that lists them; memory then grows with each */

	struct capture capture;
	struct event_totals totals[CAPTURE_MAX_EVENTS];
	struct tally samples; /* by node */
	struct tally losses; /* by reason */
	struct timed_entry *entries;
	size_t nr_entries;
};

/* Reads all that @reader has, and returns its last status. */
enum capture_status profile_read(struct profile *profile, struct capture_reader *reader,
				 struct error *err);
void profile_free(struct profile *profile);

bool profile_shows(const struct profile *profile, uint32_t event);

/* For qsort(). */
static inline int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

#endif
