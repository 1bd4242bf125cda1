// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the cohorts of --live. */
#include <stdlib.h>

#include "capture/reader.h"
#include "report/profile/cohort.h"

const struct cohort_name cohort_names[NR_COHORTS] = {
	[COHORT_SURVIVORS] = { .phrase = "that outlived a collection" },
	[COHORT_ENDED] = { "ended", "[process ended]",
			   "that outlived a collection, in processes that have ended" },
	[COHORT_UNFOLLOWED] = { "unfollowed", "[no longer followed]",
				"that later captures do not follow, so they may be dead" },
	[COHORT_YOUNG] = { "young", "[young]", "that no collection has judged yet" },
	[COHORT_ENDED_YOUNG] = { "ended_young", "[young, process ended]",
				 "that no collection judged, in processes that have ended" },
};

void cohort_add_events(struct capture *capture, struct cohort_event *events, uint32_t alloc)
{
	for (enum cohort cohort = COHORT_SURVIVORS + 1; cohort < NR_COHORTS; cohort++) {
		struct capture_event event = capture->events[alloc];
		uint32_t *part = &events[alloc].parts[cohort];
		char *name;

		if (*part || capture->nr_events == CAPTURE_MAX_EVENTS)
			continue;
		name = xasprintf("%s_%s", event.name.data, cohort_names[cohort].suffix);
		event.name = capture_string(name);
		*part = capture_add_event(capture, &event, 0);
		events[*part] = (struct cohort_event){ .cohort = cohort, .alloc = alloc };
		free(name);
	}
}
