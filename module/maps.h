/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes in a session's unwind tables, and the maps of its targets. */
#ifndef RPROF_MAPS_H
#define RPROF_MAPS_H

#include <rprof/map.h>

struct genl_info;
struct rprof_session;

/* It starts zeroed. A table stays until the session ends, so handlers need no reference. */
struct rprof_tables {
	const struct rprof_table *list[RPROF_MAX_TABLES];
	u32 count;
	size_t bytes;

	/* The one whose pieces are arriving. */
	void *partial;
	size_t size, filled;
};

int rprof_session_table(struct rprof_session *session, struct genl_info *info);
int rprof_session_map(struct rprof_session *session, struct genl_info *info);

void rprof_tables_free(struct rprof_tables *tables);

#endif
