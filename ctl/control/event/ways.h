/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arms the ways into a method that has been found in one process. */
#ifndef RPROF_CONTROL_EVENT_WAYS_H
#define RPROF_CONTROL_EVENT_WAYS_H

#include "control/target/roster.h"

/* What is armed. */
struct ways {
	uint32_t
		armings; /* a thread that was being made during the first gets its share in the second */
	uint32_t nr_entries;
	struct rprof_entry entries[RPROF_MAX_WATCHES - 1];
};

/* Brings them up to date with @method. With no armings, it starts afresh. */
int ways_arm(struct recorder *recorder, const struct member *member, struct ways *ways,
	     const struct rprof_found_method *method, struct error *err);

#endif
