/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Serves the collector's queries. Some are for one kind of event, whose file has the answer. */
#ifndef RPROF_CONTROL_EVENT_QUERIES_H
#define RPROF_CONTROL_EVENT_QUERIES_H

#include "control/target/targets.h"

/* Its data is the session's targets. */
query_server queries_serve;

/* Returns a file of records of the threads @tids, which the caller closes. */
int wall_survey(struct recorder *recorder, const struct member *member, const void *tids,
		size_t nr_tids);

/* The process called dlopen() at @time_ns. */
void uprobe_loading(struct visit *visit, uint64_t time_ns);

#endif
