/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A profile's samples as a timeline has them: by thread, then by event, then by time. */
#ifndef RPROF_REPORT_VIEWER_TRACKS_H
#define RPROF_REPORT_VIEWER_TRACKS_H

#include "report/profile/profile.h"

/* One thread's samples of one event. */
struct track {
	uint32_t thread; /* in tracks.threads */
	uint32_t event;
	const struct capture_entry **samples;
	size_t nr_samples;
};

struct tracks {
	/* Those that have samples, by pid and tid. What one did before it was named is its own. */
	const struct capture_thread **threads;
	uint32_t nr_threads;
	uint32_t *place; /* in @threads, by the capture's id */
	struct track *list;
	uint32_t count;
	uint64_t start_ns; /* no entry lies outside these two */
	uint64_t end_ns;
};

/* @profile has tapes. Only the samples that it has as entries too are in @list. */
void tracks_sort(struct tracks *tracks, const struct profile *profile);
void tracks_free(struct tracks *tracks);

/* Its name or, failing that, its tid. The text is fit for a terminal, and the caller frees it. */
char *describe_thread(const struct capture_thread *thread);

/* Whether the weight of @event's samples is the length of something that ended at their time. */
static inline bool event_lasts(const struct capture_event *event)
{
	return event->unit == CAPTURE_UNIT_NS && !capture_event_is(event, "cpu");
}

#endif
