/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread was doing, by a wall sample. */
#ifndef RPROF_REPORT_PROFILE_WALL_H
#define RPROF_REPORT_PROFILE_WALL_H

#include "capture/reader.h"

struct profile;

enum wall_state {
	WALL_CPU,
	WALL_GC,
	WALL_GVL,
	WALL_LOCK,
	WALL_IO,
	WALL_SLEEP,
	WALL_BLOCKED, /* and the sample does not tell on what */
	WALL_PREEMPTED,
	NR_WALL_STATES
};

enum wall_state wall_state(struct profile *profile, const struct capture_entry *entry);
const char *wall_state_name(enum wall_state state);

#endif
