/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps apart the objects that --live finds, by what is known of them. */
#ifndef RPROF_REPORT_PROFILE_COHORT_H
#define RPROF_REPORT_PROFILE_COHORT_H

#include "capture/capture.h"

/* In the order in which they are shown. */
enum cohort {
	COHORT_SURVIVORS, /* they have outlived a collection, and their process ran on */
	COHORT_ENDED,
	COHORT_UNFOLLOWED, /* their process is in a later capture, which does not track them */
	COHORT_YOUNG,
	COHORT_ENDED_YOUNG,
	NR_COHORTS
};

/* A format that shows several events has one for each cohort. A zeroed one is any other event's. */
struct cohort_event {
	enum cohort cohort;
	uint32_t alloc; /* the event that it is a part of */
	uint32_t parts[NR_COHORTS]; /* of that one, the others; 0 for none */
};

/* Adds an event for each cohort of @alloc, as far as there is room. @events has one for each id. */
void cohort_add_events(struct capture *capture, struct cohort_event *events, uint32_t alloc);

extern const struct cohort_name {
	const char *suffix; /* of its event's name */
	const char *label; /* of the outermost frame, in a format that shows one event; or NULL */
	const char *phrase; /* what follows "300 live objects" */
} cohort_names[NR_COHORTS];

#endif
