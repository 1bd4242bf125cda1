/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arms and disarms a session's sources. */
#ifndef RPROF_SOURCES_H
#define RPROF_SOURCES_H

#include <rprof/netlink.h>

struct genl_info;
struct rprof_session;
struct task_struct;

/* A set of events has a bit for each. */
#define RPROF_ALL_EVENTS GENMASK(RPROF_MAX_EVENTS - 1, 0)

/* These need the session's lock. After disarming, no handler runs. */
int rprof_source_arm(struct rprof_session *session, struct genl_info *info);
void rprof_sources_disarm(struct rprof_session *session, unsigned long events);
void rprof_sources_count(struct rprof_session *session, struct rprof_counters *counters);

/* Tells the sources that @process has a new map. */
void rprof_sources_remap(struct rprof_session *session, struct task_struct *process);

#endif
