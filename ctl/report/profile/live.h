/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finds the alloc samples whose objects were never freed, in any of several captures. If those come
 * in order of time or in its reverse, memory grows only with the objects that live at one time.
 */
#ifndef RPROF_REPORT_PROFILE_LIVE_H
#define RPROF_REPORT_PROFILE_LIVE_H

#include "report/profile/profile.h"

struct tracker *tracker_new(struct profile *profile);

/* Takes each entry that @reader gives, and then its end. The captures may come in any order. */
void tracker_add(struct tracker *tracker, const struct capture_reader *reader,
		 struct capture_entry *entry);
void tracker_end_file(struct tracker *tracker, const struct capture_reader *reader);

/* Gives the objects that are left to profile_add(), and frees @tracker. */
void tracker_conclude(struct tracker *tracker);

#endif
