/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A recorder is one event at work in one session: its state, its counts, and its way out. */
#ifndef RPROF_CONTROL_TARGET_RECORDER_H
#define RPROF_CONTROL_TARGET_RECORDER_H

#include "control/helper/feed.h"
#include "control/target/config.h"
#include "lib/intern.h"

/* The unwind tables that have been tried. */
struct sent_tables {
	struct address_table keys;
	uint32_t *numbers; /* for each key: the module's, or 0 */
	uint32_t nr_sent;
};

/* What a session's recorders work with. */
struct rig {
	const struct config *config;
	struct link *link;
	struct feed feed;
	struct inspector inspector;
	bool inspecting; /* it is amid a question, and this is what is done meanwhile */
	struct inspector namer; /* of native addresses, which a drain needs even then */
	struct sent_tables tables;
	bool unloads; /* some process has unloaded a library */
	bool beside; /* it is armed while the session that it replaces still runs */
};

/* Enough for a pool of workers, and an end to a loop that starts new ones. */
#define MAX_NOTICES 64

struct recorder {
	const struct event *event;
	struct rig *rig;
	struct roster *roster;
	void *state; /* the event type's own */

	const struct rprof_event_tally *tally; /* the collector's */
	uint64_t unreadable, why, sought, found; /* besides those that the module counts */
	char *advice[RPROF_MAX_CALLERS]; /* these two are for callers_review() */
	uint64_t review_ns;
	struct rprof_losses losses; /* as far as the capture has them */
	char *notices[MAX_NOTICES];
	uint32_t nr_notices;
};

/* Has the event's definition written to the capture. */
void recorder_init(struct recorder *recorder, const struct event *event, struct rig *rig,
		   struct roster *roster);
void recorder_free(struct recorder *recorder);

/* Returns 0 or a negative errno, for recorder_why(). */
int recorder_arm(const struct recorder *recorder, const struct source *source);

static inline const char *recorder_why(const struct recorder *recorder, int ret)
{
	return link_why(recorder->rig->link, ret);
}

/* Tells the user what is not seen: at once, in status, and in every report. */
__printf(2, 3) void recorder_notice(struct recorder *recorder, const char *format, ...);

#endif
