// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Deals the samples out to their tracks, which keeps each track in order of time. */
#include <stdlib.h>
#include <sys/param.h>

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
		if (!profile->entries[i].lost)
			place[profile->entries[i].thread] = 1;
	}
	for (uint32_t i = 0; i < profile->tapes.keys.count; i++)
		place[profile->tapes.keys.pairs[i].second] = 1;
	for (uint32_t i = 0; i < capture->nr_threads; i++) {
		if (place[i])
			array_append(tracks->threads, count, &capture->threads[i]);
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

static void deal(struct tracks *tracks, const struct profile *profile, const uint32_t *place)
{
	struct pair_table keys = {};

	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct capture_entry *entry = &profile->entries[i];
		struct track *track;

		if (entry->lost)
			continue;
		track = pair_item(&keys, tracks->list, place[entry->thread], entry->event);
		track->thread = place[entry->thread];
		track->event = entry->event;
		array_append(track->samples, track->nr_samples, entry);
	}
	tracks->count = keys.count;
	pair_table_free(&keys);
}

static int by_thread_and_event(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	return compare(a->thread, b->thread) ?: compare(a->event, b->event);
}

static void take_in(struct tracks *tracks, uint64_t first_ns, uint64_t last_ns)
{
	tracks->start_ns = MIN(tracks->start_ns, first_ns);
	tracks->end_ns = MAX(tracks->end_ns, last_ns);
}

void tracks_sort(struct tracks *tracks, const struct profile *profile)
{
	*tracks = (struct tracks){ .start_ns = profile->from_ns };
	tracks->end_ns = MAX(profile->from_ns, profile->to_ns);
	if (profile->nr_entries)
		take_in(tracks, profile->entries[0].time_ns,
			profile->entries[profile->nr_entries - 1].time_ns);
	if (profile->tapes.keys.count)
		take_in(tracks, profile->tapes.first_ns, profile->tapes.last_ns);

	tracks->place = list_threads(tracks, profile);
	deal(tracks, profile, tracks->place);
	if (tracks->count)
		qsort(tracks->list, tracks->count, sizeof(*tracks->list), by_thread_and_event);
}

void tracks_free(struct tracks *tracks)
{
	free(tracks->threads);
	free(tracks->place);
	for (uint32_t i = 0; i < tracks->count; i++)
		free(tracks->list[i].samples);
	free(tracks->list);
}
