// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives each object that alloc records its id, and each block that malloc does. */
#include "report/event/treatments.h"

static void take(struct track *track, struct note *note)
{
	struct collector *collector = track->collector;
	struct track *deaths = NULL;
	uint64_t id = 1;

	for (uint32_t i = 0; i < collector->nr_tracks; i++) {
		if (collector->tracks[i].treatment == &alloc_treatment)
			id += collector->tracks[i].records;
		else if (collector->tracks[i].treatment == &free_treatment)
			deaths = &collector->tracks[i];
	}
	if (!note->bare) {
		note->serial = id;
		track_write(track, note, note->time_ns, note->weight);
	}
	if (deaths)
		fates_take(deaths, track, note);
}

const struct treatment alloc_treatment = { .take = take, .takes_points = true };
