// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns an interval into requests: one for each event and set of labels. The server can take part
 * of a request that has several profiles and still fail it, and a retry would then count twice.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/push/push.h"

struct push {
	struct pusher *pusher;
	struct profile profile;
	struct labels user; /* with this interval's table of values */
	struct labels *sets; /* each once */
	uint32_t nr_sets;
	uint32_t *thread_sets;
};

/* Halves a parcel until the server would take it. */
static void add_parcels(struct push *push, const struct labels *labels, struct parcel parcel)
{
	const struct protocol *protocol = push->pusher->protocol;
	size_t left = parcel.nr_groups;

	parcel.profile = &push->profile;
	parcel.labels = labels;
	parcel.requests = &push->pusher->requests;
	parcel.nr_groups = MIN(left, protocol->max_groups);
	for (;;) {
		struct text_stream body;
		size_t size;

		text_stream_open(&body);
		size = protocol->write(&parcel, body.out);
		text_stream_close(&body);
		if (size > protocol->max_size && parcel.nr_groups > 1) {
			free(body.text);
			parcel.nr_groups /= 2;
			continue;
		}
		spool_add(push->pusher->spool, body.text, body.len);
		left -= parcel.nr_groups;
		if (!left)
			return;
		parcel.groups += parcel.nr_groups;
		parcel.nr_groups = MIN(parcel.nr_groups, left);
		parcel.number++;
	}
}

/* Processes share a set if --label has replaced what tells them apart. */
static void label_threads(struct push *push)
{
	const struct capture *capture = &push->profile.capture;
	struct string_table keys = {};

	push->thread_sets = xreallocarray(NULL, capture->nr_threads, sizeof(*push->thread_sets));
	for (uint32_t thread = 0; thread < capture->nr_threads; thread++) {
		struct labels labels = push->user;

		push->pusher->protocol->label_process(&labels, capture,
						      capture->threads[thread].pid);
		push->thread_sets[thread] =
			intern_string(&keys, labels.list, labels.count * sizeof(*labels.list));
		if (push->thread_sets[thread] == push->nr_sets)
			array_append(push->sets, push->nr_sets, labels);
	}
	string_table_free(&keys);
}

static int by_series(const void *left, const void *right, void *data)
{
	const struct group *a = left, *b = right;
	const uint32_t *thread_sets = data;

	return compare(a->event, b->event) ?:
					     compare(thread_sets[a->thread], thread_sets[b->thread]);
}

static void add_samples(struct push *push)
{
	struct group *first = push->profile.groups, *next;
	const struct group *end = first + push->profile.nr_groups;

	qsort_r(first, end - first, sizeof(*first), by_series, push->thread_sets);
	for (; first < end; first = next) {
		for (next = first; next < end && !by_series(first, next, push->thread_sets);)
			next++;
		/* A death says nothing without its birth, which may be in another interval. */
		if (is_fate(&push->profile.capture.events[first->event]))
			continue;
		add_parcels(push, &push->sets[push->thread_sets[first->thread]],
			    (struct parcel){ .event = first->event,
					     .groups = first,
					     .nr_groups = next - first });
	}
}

/* Nothing tells whose records were lost, so they are a series of the host's. */
static void add_losses(struct push *push)
{
	struct labels labels = push->user;

	push->pusher->protocol->label_process(&labels, &push->profile.capture, 0);
	for (uint32_t event = 0; event < push->profile.capture.nr_events; event++) {
		if (push->profile.totals[event].lost)
			add_parcels(push, &labels,
				    (struct parcel){ .losses = true, .event = event });
	}
}

int push_slice(struct pusher *pusher, const struct slice *slice, struct error *err)
{
	struct string_table values = {};
	struct push push = { .pusher = pusher,
			     .user = pusher->labels,
			     .profile = { .name = "an interval",
					  .input = EXPORT_GROUPS,
					  .ungrouped = pusher->protocol->unsent } };
	const int ret = slice_read(slice, &push.profile, err);

	push.user.values = &values;
	if (!ret) {
		label_threads(&push);
		if (push.profile.nr_groups)
			add_samples(&push);
		add_losses(&push);
	}
	string_table_free(&values);
	free(push.sets);
	free(push.thread_sets);
	profile_free(&push.profile);
	return ret;
}
