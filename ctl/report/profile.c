// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counts a capture's entries, or sorts them by time. */
#include <stdlib.h>

#include "report/profile.h"
#include "util/array.h"

/* A count of lost records comes from the file, and may be anything. */
static void add_saturating(uint64_t *sum, uint64_t count)
{
	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}

static void tally_add(struct tally *tally, uint32_t event, uint32_t key, uint64_t count)
{
	uint32_t known = tally->keys.count;
	const uint32_t index = intern_pair(&tally->keys, event, key);

	if (index == known)
		array_append(tally->counts, known, 0);
	add_saturating(&tally->counts[index], count);
}

static void tally_free(struct tally *tally)
{
	pair_table_free(&tally->keys);
	free(tally->counts);
}

static void count_entry(struct profile *profile, const struct capture_entry *entry)
{
	struct event_totals *totals = &profile->totals[entry->event];

	if (entry->lost) {
		add_saturating(&totals->lost, entry->count);
		tally_add(&profile->losses, entry->event, entry->reason, entry->count);
		return;
	}
	totals->samples++;
	tally_add(&profile->samples, entry->event, entry->node, 1);
}

/* Ties keep the capture's order: the threads of a snapshot may all have one time. */
static int by_time(const void *left, const void *right)
{
	const struct timed_entry *a = left, *b = right;

	return compare(a->entry.time_ns, b->entry.time_ns) ?: compare(a->position, b->position);
}

bool profile_shows(const struct profile *profile, uint32_t event)
{
	return !profile->only_event ||
	       !strcmp(profile->only_event, profile->capture.events[event].name.data);
}

enum capture_status profile_read(struct profile *profile, struct capture_reader *reader,
				 struct error *err)
{
	enum capture_status status;
	struct capture_entry entry;

	while ((status = capture_read(reader, &entry, err)) == CAPTURE_ENTRY) {
		const struct timed_entry timed = { entry, profile->nr_entries };

		if (!profile_shows(profile, entry.event))
			continue;
		if (profile->keep_entries)
			array_append(profile->entries, profile->nr_entries, timed);
		else
			count_entry(profile, &entry);
	}
	if (profile->entries)
		qsort(profile->entries, profile->nr_entries, sizeof(*profile->entries), by_time);
	return status;
}

void profile_free(struct profile *profile)
{
	capture_free(&profile->capture);
	tally_free(&profile->samples);
	tally_free(&profile->losses);
	free(profile->entries);
}
