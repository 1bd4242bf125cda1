// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells which samples of a session its predecessor has recorded too.
 *
 * Each session has its own ticks and picks, so those are divided by time. But both see the same hit
 * of a probe, one after the other, and the old one's end can fall in between. The kernel calls the
 * newer probe first, so a hit is new to a thread if it comes after the old session's last there.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/push/overlap.h"

/* The handlers of one return run back to back, and take far less than this. */
#define SAME_RETURN_NS NSEC_PER_MSEC

static bool is_seen_by_both(const struct capture *capture, const struct capture_entry *sample)
{
	static const char *const types[] = { "uprobe", "kprobe", "raise", "method", "gc" };
	const struct capture_event *event = &capture->events[sample->event];

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (capture_event_is(event, types[i]))
			return true;
	}
	return capture_event_is(event, "alloc") && sample->weight == 1;
}

static uint64_t *last_hit(struct coverage *coverage, const struct capture *capture,
			  const struct capture_entry *sample)
{
	return pair_item(&coverage->hitters, coverage->last_ns,
			 capture->threads[sample->thread].tid, sample->event);
}

void coverage_add(struct coverage *coverage, const struct capture *capture,
		  const struct capture_entry *sample)
{
	coverage->end_ns = MAX(coverage->end_ns, sample->time_ns);
	if (is_seen_by_both(capture, sample)) {
		uint64_t *last = last_hit(coverage, capture, sample);

		*last = MAX(*last, sample->time_ns);
	}
}

/* A kernel function's returns unwind the other way, so the newer probe's call encloses the older's. */
static bool is_same_return(struct coverage *coverage, const struct capture *capture,
			   const struct capture_entry *sample)
{
	const struct capture_event *event = &capture->events[sample->event];
	const uint64_t span = MIN(sample->weight, SAME_RETURN_NS);

	return event->unit == CAPTURE_UNIT_NS && capture_event_is(event, "kprobe") &&
	       sample->time_ns <= *last_hit(coverage, capture, sample) + span;
}

bool coverage_has(struct coverage *coverage, const struct capture *capture,
		  const struct capture_entry *sample)
{
	if (sample->time_ns > coverage->end_ns + SAME_RETURN_NS)
		return false;
	if (!is_seen_by_both(capture, sample))
		return sample->time_ns <= coverage->end_ns;
	return sample->time_ns <= *last_hit(coverage, capture, sample) ||
	       is_same_return(coverage, capture, sample);
}

void coverage_free(struct coverage *coverage)
{
	pair_table_free(&coverage->hitters);
	free(coverage->last_ns);
	*coverage = (struct coverage){};
}
