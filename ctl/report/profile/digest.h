/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the text format says of an event before its methods: it depends on the event's type. */
#ifndef RPROF_REPORT_PROFILE_DIGEST_H
#define RPROF_REPORT_PROFILE_DIGEST_H

#include "report/profile/profile.h"
#include "report/profile/wall.h"

/* Under 1 us, then up to 2, 5, 10, 20, 50 us and so on, and at last 1,000 s or more. */
#define NR_BUCKETS 29

/* The samples that have one innermost Ruby frame and one class; for gc, one kind and reason. */
struct site {
	uint32_t frame; /* or CAPTURE_NONE */
	const char *class;
	char *message; /* the first one, or NULL */
	bool more_messages;
	struct amount amount;
	uint64_t bytes;
};

struct digest {
	struct amount states[NR_WALL_STATES];

	struct amount buckets[NR_BUCKETS]; /* of durations */
	uint64_t longest_ns;

	struct pair_table cycles; /* (pid, cycle) */
	struct pair_table major_cycles;

	struct string_table classes;
	struct pair_table site_keys; /* (frame, class) */
	struct site *sites;
};

/* @entry has values, and is as it was recorded, before reshape(). */
void digest_add(struct profile *profile, const struct capture_entry *entry);
void digest_free(struct digest *digest);

/* The least duration that goes in @bucket. */
uint64_t bucket_floor(unsigned int bucket);

/* Prints it, with at most @max_rows in a table. Returns false if there is nothing. */
bool digest_print(FILE *out, const struct profile *profile, uint32_t event, uint32_t max_rows);

#endif
