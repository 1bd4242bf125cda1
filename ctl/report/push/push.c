// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns an interval into requests: one for each event and set of labels. The server can take part
 * of a request that has several profiles and still fail it, and a retry would then count twice.
 */
#include <ctype.h>
#include <stdlib.h>

#include "lib/array.h"
#include "proto/push.pb-c.h"
#include "report/export/pprof.h"
#include "report/push/push.h"

/* By default Pyroscope refuses more samples, and never has room in its rate limit for 2 MB. */
#define MAX_SAMPLES 16000
#define MAX_PROFILE_SIZE (1 << 20)
/* The parts of a split profile are this far apart, or they would be taken for replicas. */
#define PART_STEP_NS NSEC_PER_MSEC
#define UUID_SIZE sizeof("01234567-89ab-4def-8123-456789abcdef")

struct push {
	struct pusher *pusher;
	struct profile profile;
	struct labels user; /* with this interval's table of values */
	struct labels *sets; /* each once */
	uint32_t nr_sets;
	uint32_t *thread_sets;
};

static void make_uuid(char *uuid)
{
	const uint64_t words[] = { random_bits(), random_bits() };
	uint16_t bits[8];

	memcpy(bits, words, sizeof(bits));
	snprintf(uuid, UUID_SIZE, "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", bits[0], bits[1],
		 bits[2], bits[3] & 0xfff, bits[4] & 0xfff, bits[5], bits[6], bits[7]);
}

static void add_request(struct spool *spool, const struct labels *labels,
			const struct text_stream *pprof)
{
	Push__Label pairs[MAX_SERIES_LABELS], *pair_list[MAX_SERIES_LABELS];
	Push__Profile profile = PUSH__PROFILE__INIT, *profiles = &profile;
	Push__Series series = PUSH__SERIES__INIT, *series_list = &series;
	Push__Request request = PUSH__REQUEST__INIT;
	char uuid[UUID_SIZE];
	uint8_t *body;

	for (size_t i = 0; i < labels->count; i++) {
		push__label__init(&pairs[i]);
		pairs[i].name = (char *)labels->list[i].name;
		pairs[i].value = (char *)labels->list[i].value;
		if (*pairs[i].value)
			pair_list[series.n_labels++] = &pairs[i];
	}
	/* A profile whose answer was lost is sent again, with the same id and time. */
	make_uuid(uuid);
	profile.uuid = uuid;
	profile.pprof.data = (uint8_t *)pprof->text;
	profile.pprof.len = pprof->len;
	series.labels = pair_list;
	series.profiles = &profiles;
	series.n_profiles = 1;
	request.series = &series_list;
	request.n_series = 1;

	body = xreallocarray(NULL, push__request__get_packed_size(&request), 1);
	spool_add(spool, body, push__request__pack(&request, body));
}

/* Halves a profile until the server would take it. */
static void add_parts(struct push *push, const struct labels *labels, struct pprof_part *part)
{
	const struct group *end = part->groups + part->nr_groups;

	if (part->nr_groups > MAX_SAMPLES)
		part->nr_groups = MAX_SAMPLES;
	do {
		struct text_stream pprof;
		size_t size;

		if (part->groups + part->nr_groups > end)
			part->nr_groups = end - part->groups;
		text_stream_open(&pprof);
		size = pprof_write(&push->profile, part, pprof.out);
		text_stream_close(&pprof);
		if (size > MAX_PROFILE_SIZE && part->nr_groups > 1) {
			part->nr_groups /= 2;
		} else {
			add_request(push->pusher->spool, labels, &pprof);
			part->groups += part->nr_groups;
			part->offset_ns += PART_STEP_NS;
		}
		free(pprof.text);
	} while (part->groups < end);
}

/* A query spells a profile's type as a Prometheus name, between colons. The caller frees it. */
static char *type_name(const char *event)
{
	char *name = xasprintf("%s%.200s", isdigit((unsigned char)*event) ? "_" : "", event);

	for (char *at = name; *at; at++) {
		if (!isascii(*at) || !isalnum(*at))
			*at = '_';
	}
	return name;
}

static void add_series(struct push *push, const struct labels *set, struct pprof_part part)
{
	const char *event = push->profile.capture.events[part.event].name.data;
	struct labels labels = *set;
	char *name = type_name(event);

	labels_add(&labels, "__name__",
		   !strcmp(name, "cpu")	  ? "process_cpu" :
		   !strcmp(name, "alloc") ? "memory" :
					    name);
	/* Or the server takes allocations for running totals, and subtracts the last. */
	labels_add(&labels, "__delta__", "false");
	labels_add(&labels, "event", event);
	part.series = name;
	part.requests = &push->pusher->requests;
	add_parts(push, &labels, &part);
	free(name);
}

/* Processes share a set if --label has replaced what tells them apart. */
static void label_threads(struct push *push)
{
	const struct capture *capture = &push->profile.capture;
	struct string_table keys = {};

	push->thread_sets = xreallocarray(NULL, capture->nr_threads, sizeof(*push->thread_sets));
	for (uint32_t thread = 0; thread < capture->nr_threads; thread++) {
		struct labels labels = push->user;

		labels_add_process(&labels, capture, capture->threads[thread].pid);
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
		add_series(push, &push->sets[push->thread_sets[first->thread]],
			   (struct pprof_part){ first, next - first, .event = first->event });
	}
}

/* Nothing tells whose records were lost, so they are a series of the host's. */
static void add_losses(struct push *push)
{
	struct labels labels = push->user;

	labels_add_process(&labels, &push->profile.capture, 0);
	for (uint32_t event = 0; event < push->profile.capture.nr_events; event++) {
		if (push->profile.totals[event].lost)
			add_series(push, &labels,
				   (struct pprof_part){ .losses = true, .event = event });
	}
}

int push_slice(struct pusher *pusher, const struct slice *slice, struct error *err)
{
	struct string_table values = {};
	struct push push = { .pusher = pusher,
			     .user = pusher->labels,
			     .profile = { .name = "an interval",
					  .input = EXPORT_GROUPS,
					  .ungrouped = CONTEXT_IDS | 1 << CONTEXT_SQL } };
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
