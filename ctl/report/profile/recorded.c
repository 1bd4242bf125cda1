// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the time in which an event was recorded. A capture's start and end lie outside that, by as
 * long as its probes took to arm and to remove, which can be seconds. Where no record states the
 * time, it is estimated from the waits, or else from the sync records and the samples.
 */
#include <sys/param.h>

#include "report/profile/recorded.h"

/* In a capture that states no times, the first sync came at most this long after the arming. */
#define FIRST_SYNC_NS (250 * NSEC_PER_MSEC)
/* And the last one came at most this long before the disarming. */
#define LAST_SYNC_NS (NSEC_PER_SEC + FIRST_SYNC_NS)
/* Timers stop within this, so a longer silence of theirs is the target's own. */
#define STOP_TIMERS_NS (100 * NSEC_PER_MSEC)
/* Of the time between its first and last sample, what a wall without a filter accounts for. */
#define WHOLE_WALL 0.99

static uint64_t before(uint64_t time_ns, uint64_t ns)
{
	return time_ns - MIN(ns, time_ns);
}

static uint64_t length_of(struct capture_span span)
{
	return before(span.end_ns, span.start_ns);
}

void extent_add(struct extent *extent, const struct capture *capture,
		const struct capture_entry *sample)
{
	const bool is_wait = capture_event_waits(&capture->events[sample->event]);
	const uint64_t begin_ns = before(sample->time_ns, is_wait ? sample->weight : 0);

	if (!extent->samples++ || begin_ns < extent->span.start_ns)
		extent->span.start_ns = begin_ns;
	extent->span.end_ns = MAX(extent->span.end_ns, sample->time_ns);
	extent->weight += sample->weight;
}

/* The waits of all threads begin when the last event is armed, and end before the first goes. */
static const struct extent *find_whole_wall(const struct capture *capture,
					    const struct extent *extents, struct capture_span syncs)
{
	for (uint32_t event = 0; event < capture->nr_events; event++) {
		const struct extent *wall = &extents[event];

		if (!capture_event_is(&capture->events[event], "wall") || !length_of(wall->span) ||
		    wall->weight < WHOLE_WALL * length_of(wall->span))
			continue;
		if (!syncs.end_ns || (wall->span.start_ns <= syncs.start_ns &&
				      wall->span.end_ns >= before(syncs.end_ns, FIRST_SYNC_NS)))
			return wall;
	}
	return NULL;
}

static bool has_only_timers(const struct capture *capture, const struct capture_reader *reader)
{
	for (uint32_t event = 0; event < capture->nr_events; event++) {
		if (capture_reader_defines(reader, event) &&
		    !capture_event_is(&capture->events[event], "cpu"))
			return false;
	}
	return true;
}

/* Samples that went on past a sync stopped because the recording did, about one gap later. */
static struct capture_span estimate(const struct capture *capture,
				    const struct capture_reader *reader, const struct extent *own)
{
	const struct capture_span whole = reader->span, syncs = reader->syncs;
	const uint64_t gap_ns = own->samples > 1 ? length_of(own->span) / (own->samples - 1) : 0;
	const bool quick = has_only_timers(capture, reader);
	struct capture_span span = whole;

	span.start_ns = MAX(whole.start_ns, before(syncs.start_ns, FIRST_SYNC_NS));
	if (whole.end_ns - syncs.end_ns > LAST_SYNC_NS)
		span.end_ns = syncs.end_ns + LAST_SYNC_NS;
	if (!gap_ns)
		return span;

	if (own->span.start_ns <= syncs.start_ns)
		span.start_ns = MAX(span.start_ns, before(own->span.start_ns, gap_ns));
	if (own->span.end_ns >= before(syncs.end_ns, gap_ns) &&
	    before(span.end_ns, own->span.end_ns) > gap_ns &&
	    (!quick || whole.end_ns - own->span.end_ns < STOP_TIMERS_NS))
		span.end_ns = own->span.end_ns + gap_ns;
	return span;
}

struct capture_span recorded_span(const struct capture *capture,
				  const struct capture_reader *reader, const struct extent *extents,
				  uint32_t event)
{
	const struct capture_event *definition = &capture->events[event];
	const struct extent *wall = find_whole_wall(capture, extents, reader->syncs);
	const struct extent *own = &extents[event];
	struct capture_span span = reader->span;

	if (definition->from_ns) {
		span.start_ns = definition->from_ns;
		span.end_ns = definition->to_ns ?: span.end_ns;
	} else if (wall) {
		span = wall->span;
	} else if (reader->syncs.end_ns) {
		span = estimate(capture, reader, own);
	}

	/* One event records while the next is armed, and while another is removed. */
	if (own->samples) {
		span.start_ns = MIN(span.start_ns, own->span.start_ns);
		span.end_ns = MAX(span.end_ns, own->span.end_ns);
	}
	return span;
}
