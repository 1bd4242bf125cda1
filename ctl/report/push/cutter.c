// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Cuts a capture into intervals. Entries come in no order of time, so an interval stays open until
 * a sync record says that all of it has come.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/push/cutter.h"

/* Three or four are open at a time, unless the collector has been held up. */
#define MAX_OPEN 64

struct cutter {
	const struct cutting *cutting;
	struct capture capture;
	uint64_t from_ns; /* of the oldest interval that has not been delivered */
	struct slice *open[MAX_OPEN]; /* that one and those after it; NULL until needed */
	struct error *err;

	struct coverage *before, own;
	bool overlapping; /* no sync record has reached the end of the capture before */
	struct capture_entry *losses; /* since the last sync record */
	size_t nr_losses;
};

static int cannot_hold(struct cutter *cutter)
{
	return fail(cutter->err,
		    "cannot hold an interval: %m; shorten --every, or raise this process's limits");
}

static struct slice *slice_at(struct cutter *cutter, size_t index)
{
	if (!cutter->open[index])
		cutter->open[index] = slice_new(
			&cutter->capture, cutter->from_ns + index * cutter->cutting->every_ns);
	return cutter->open[index];
}

static uint64_t oldest_end(const struct cutter *cutter)
{
	return cutter->from_ns + cutter->cutting->every_ns;
}

static int deliver_oldest(struct cutter *cutter, uint64_t to_ns)
{
	struct slice *slice = slice_at(cutter, 0);

	if (!slice || slice_finish(slice, to_ns))
		return cannot_hold(cutter);
	cutter->cutting->deliver(slice, cutter->cutting->data);
	slice_free(slice);

	memmove(cutter->open, cutter->open + 1, sizeof(cutter->open) - sizeof(*cutter->open));
	cutter->open[MAX_OPEN - 1] = NULL;
	cutter->from_ns = to_ns;
	return 0;
}

static int deliver_until(struct cutter *cutter, uint64_t time_ns)
{
	while (oldest_end(cutter) <= time_ns) {
		if (deliver_oldest(cutter, oldest_end(cutter)))
			return -1;
	}
	return 0;
}

/* An interval includes its end. What comes too late for its own goes to the oldest open one. */
static uint64_t index_of(const struct cutter *cutter, uint64_t time_ns)
{
	return time_ns > cutter->from_ns ?
		       (time_ns - cutter->from_ns - 1) / cutter->cutting->every_ns :
		       0;
}

static int add_whole(struct cutter *cutter, const struct capture_entry *entry)
{
	struct slice *slice;

	while (index_of(cutter, entry->time_ns) >= MAX_OPEN) {
		if (deliver_oldest(cutter, oldest_end(cutter)))
			return -1;
	}
	slice = slice_at(cutter, index_of(cutter, entry->time_ns));
	if (!slice)
		return cannot_hold(cutter);
	slice_add(slice, entry);
	return 0;
}

/* Each interval gets the part of a wait that lies in it. */
static int add_wait(struct cutter *cutter, struct capture_entry *entry)
{
	struct capture_entry part = *entry;

	for (;;) {
		const uint64_t begin = entry->time_ns - MIN(entry->weight, entry->time_ns);

		part.time_ns = oldest_end(cutter) +
			       index_of(cutter, begin + 1) * cutter->cutting->every_ns;
		if (part.time_ns >= entry->time_ns)
			return add_whole(cutter, entry);
		part.weight = part.time_ns - begin;
		entry->weight -= part.weight;
		if (add_whole(cutter, &part))
			return -1;
	}
}

static bool is_wall(const struct cutter *cutter, uint32_t event)
{
	return capture_event_waits(&cutter->capture.events[event]);
}

/* A loss has the time at which it was noticed, which may be after the session's end. */
static int add_losses(struct cutter *cutter, uint64_t end_ns)
{
	const size_t count = cutter->overlapping ? 0 : cutter->nr_losses;

	cutter->nr_losses = 0;
	for (size_t i = 0; i < count; i++) {
		cutter->losses[i].time_ns = MIN(cutter->losses[i].time_ns, end_ns);
		if (add_whole(cutter, &cutter->losses[i]))
			return -1;
	}
	return 0;
}

/* A wait is written when it ends or is settled, which may be a period late and then some. */
static int take_sync(struct cutter *cutter, uint64_t time_ns)
{
	uint64_t lag = 0;

	if (add_losses(cutter, UINT64_MAX))
		return -1;
	cutter->overlapping &= time_ns < cutter->before->end_ns;

	for (uint32_t event = 0; event < cutter->capture.nr_events; event++) {
		if (is_wall(cutter, event))
			lag = 2 * cutter->cutting->settle_ns;
	}
	return time_ns > lag ? deliver_until(cutter, time_ns - lag - 1) : 0;
}

static int take(struct cutter *cutter, enum capture_status status, struct capture_entry *entry)
{
	if (status == CAPTURE_SYNC)
		return take_sync(cutter, entry->time_ns);
	if (entry->lost) {
		array_append(cutter->losses, cutter->nr_losses, *entry);
		return 0;
	}
	if (coverage_has(cutter->before, &cutter->capture, entry))
		return 0;
	coverage_add(&cutter->own, &cutter->capture, entry);
	return is_wall(cutter, entry->event) ? add_wait(cutter, entry) : add_whole(cutter, entry);
}

static int cut(struct cutter *cutter, struct capture_reader *reader)
{
	const struct capture_span *span = &reader->span;
	struct capture_entry entry;
	enum capture_status status;
	uint64_t end_ns;

	do {
		status = capture_read(reader, &entry, cutter->err);
		if (!cutter->from_ns) {
			cutter->overlapping = span->start_ns < cutter->before->end_ns;
			cutter->from_ns = MAX(span->start_ns, cutter->before->end_ns);
		}
		if (status > CAPTURE_SYNC)
			break;
	} while (!take(cutter, status, &entry));

	if (status <= CAPTURE_SYNC)
		return -1;

	/* The span takes in the times of losses, which may be later than the end record's. */
	end_ns = status == CAPTURE_FINISHED ? entry.time_ns : span->end_ns;
	end_ns = MAX(end_ns, cutter->own.end_ns);
	cutter->own.end_ns = end_ns;
	if (add_losses(cutter, end_ns) || deliver_until(cutter, end_ns))
		return -1;
	if ((cutter->open[0] || end_ns > cutter->from_ns) && deliver_oldest(cutter, end_ns))
		return -1;
	return status == CAPTURE_DAMAGED ? -1 : 0;
}

int cut_capture(const struct cutting *cutting, struct coverage *before, FILE *in, struct error *err)
{
	struct cutter cutter = { .cutting = cutting, .err = err, .before = before };
	struct capture_reader *reader =
		capture_reader_new(in, "the session's stream", &cutter.capture, err);
	int ret;

	if (!reader)
		return -1;
	reader->reports_syncs = true;
	reader->stops_at_end = true;
	ret = cut(&cutter, reader);

	for (size_t i = 0; i < MAX_OPEN; i++)
		slice_free(cutter.open[i]);
	free(cutter.losses);
	coverage_free(before);
	*before = cutter.own;
	capture_reader_free(reader);
	capture_free(&cutter.capture);
	return ret;
}
