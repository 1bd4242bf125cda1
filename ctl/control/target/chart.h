/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps the module's map of each process up to date, and gives it the tables that those name. */
#ifndef RPROF_CONTROL_TARGET_CHART_H
#define RPROF_CONTROL_TARGET_CHART_H

#include "control/target/recorder.h"

struct member;

/* What the module has been told of one process. */
struct chart {
	struct rprof_map *map; /* never NULL */
	uint64_t next_ns; /* when it is to be made anew */
	uint64_t made_ns, rest_ns; /* and when it last was, and how long it must then be left */
};

/* @like is that of a relative, or NULL. */
struct chart *chart_new(const struct chart *like);
void chart_free(struct chart *chart);

/* Plans a new map, for as soon as the last one has had its rest. */
void chart_want(struct chart *chart);

int chart_make(struct rig *rig, const struct member *member, struct error *err);

/* Replaces the entries of @event. Returns 0 or a negative errno, for link_why(). */
int chart_set_entries(struct rig *rig, const struct member *member, uint32_t event,
		      const struct rprof_entry *entries, size_t count);

/* Sends the table of a binary ahead of its first process. */
void chart_prepare(struct rig *rig, const struct ruby *ruby);

#endif
