// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Deals the samples out to their tracks, which keeps each track in order of time. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/viewer/tracks.h"

char *describe_thread(const struct capture_thread *thread)
{
	if (thread->name.len)
		return text_for_terminal(thread->name.data, thread->name.len);
	if (!thread->tid)
		return xstrdup("no native thread");
	return xasprintf("%s %u", thread->tid == thread->pid ? "main" : "thread", thread->tid);
}

/* The names of one native thread stay in order of first sight, but having none comes last. */
static int by_ids(const void *left, const void *right)
{
	const struct capture_thread *a = *(const struct capture_thread *const *)left;
	const struct capture_thread *b = *(const struct capture_thread *const *)right;
	const int order = compare(a->pid, b->pid) ?: compare(a->tid, b->tid);

	return order ?: compare(!a->name.len, !b->name.len) ?: (a > b) - (a < b);
}

static bool is_unnamed_self(const struct capture_thread *thread, const struct capture_thread *other)
{
	return !thread->name.len && thread->tid && thread->tid == other->tid &&
	       thread->pid == other->pid;
}

/* Returns each one's place in tracks->threads, by the capture's id. */
static uint32_t *list_threads(struct tracks *tracks, const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	uint32_t *place = xzalloc(capture->nr_threads * sizeof(*place));
	uint32_t count = 0, first_name = 0;

	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct capture_entry *entry = &profile->entries[i];

		if (entry->lost || place[entry->thread])
			continue;
		place[entry->thread] = 1;
		array_append(tracks->threads, count, &capture->threads[entry->thread]);
	}
	if (count)
		qsort(tracks->threads, count, sizeof(*tracks->threads), by_ids);

	for (uint32_t i = 0; i < count; i++) {
		const struct capture_thread *thread = tracks->threads[i];
		const struct capture_thread *named = tracks->threads[first_name];

		if (i && is_unnamed_self(thread, named)) {
			place[thread - capture->threads] = first_name;
			continue;
		}
		if (thread->pid != named->pid || thread->tid != named->tid)
			first_name = tracks->nr_threads;
		place[thread - capture->threads] = tracks->nr_threads;
		tracks->threads[tracks->nr_threads++] = thread;
	}
	return place;
}

static struct track *track_of(struct tracks *tracks, struct pair_table *keys, uint32_t thread,
			      uint32_t event)
{
	const uint32_t index = intern_pair(keys, thread, event);
	const struct track track = { .thread = thread, .event = event };

	if (index == tracks->count)
		array_append(tracks->list, tracks->count, track);
	return &tracks->list[index];
}

static void deal(struct tracks *tracks, const struct profile *profile, const uint32_t *place)
{
	const struct capture_entry *const end = profile->entries + profile->nr_entries;
	const struct capture_entry *entry, **next;
	struct pair_table keys = {};

	for (entry = profile->entries; entry < end; entry++) {
		if (!entry->lost)
			track_of(tracks, &keys, place[entry->thread], entry->event)->nr_samples++;
	}
	next = tracks->pool = xreallocarray(NULL, profile->nr_entries, sizeof(*tracks->pool));
	for (struct track *track = tracks->list; track < tracks->list + tracks->count; track++) {
		track->samples = next;
		next += track->nr_samples;
		track->nr_samples = 0;
	}
	for (entry = profile->entries; entry < end; entry++) {
		struct track *track;

		if (entry->lost)
			continue;
		track = track_of(tracks, &keys, place[entry->thread], entry->event);
		track->samples[track->nr_samples++] = entry;
	}
	pair_table_free(&keys);
}

static int by_thread_and_event(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	return compare(a->thread, b->thread) ?: compare(a->event, b->event);
}

void tracks_sort(struct tracks *tracks, const struct profile *profile)
{
	uint32_t *place;

	*tracks = (struct tracks){ .start_ns = profile->from_ns, .end_ns = profile->from_ns };
	if (profile->to_ns > tracks->end_ns)
		tracks->end_ns = profile->to_ns;
	if (!profile->nr_entries)
		return;
	if (profile->entries[0].time_ns < tracks->start_ns)
		tracks->start_ns = profile->entries[0].time_ns;
	if (profile->entries[profile->nr_entries - 1].time_ns > tracks->end_ns)
		tracks->end_ns = profile->entries[profile->nr_entries - 1].time_ns;

	place = list_threads(tracks, profile);
	deal(tracks, profile, place);
	free(place);
	if (tracks->count)
		qsort(tracks->list, tracks->count, sizeof(*tracks->list), by_thread_and_event);
}

void tracks_free(struct tracks *tracks)
{
	free(tracks->threads);
	free(tracks->list);
	free(tracks->pool);
}
