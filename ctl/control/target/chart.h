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
	uint64_t made_ns; /* and when it last was */
	uint32_t lacks; /* what has been asked for since */
	uint64_t rest_ns[RPROF_NR_LACKS]; /* how long it must be left, if that is asked for */
	bool unloads; /* the process has unloaded a library, so any new one may have its addresses */
	bool replaced; /* and one had, while the module still used the old table */
};

/* @like is that of a relative, or NULL. */
struct chart *chart_new(const struct chart *like);
void chart_free(struct chart *chart);

/* Plans a new map, for as soon as the last one has had its rest. @lacks has a bit for each reason. */
void chart_want(struct chart *chart, uint32_t lacks);

int chart_make(struct rig *rig, const struct member *member, struct error *err);

/* Replaces the entries of @event. Returns 0 or a negative errno, for link_why(). */
int chart_set_entries(struct rig *rig, const struct member *member, uint32_t event,
		      const struct rprof_entry *entries, size_t count);

/* Sends the map as it is, and returns the same. */
int chart_send(struct rig *rig, const struct member *member);

/* Sends the table of a binary ahead of its first process. */
void chart_prepare(struct rig *rig, const struct ruby *ruby);

#endif
