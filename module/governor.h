/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Looks once a second at what a session costs its targets, and at whether anyone still listens. */
#ifndef RPROF_GOVERNOR_H
#define RPROF_GOVERNOR_H

#include <linux/workqueue.h>
#include <rprof/netlink.h>

struct genl_info;
struct rprof_session;

/* The session's lock guards all of this. */
struct rprof_governor {
	struct delayed_work work;
	struct rprof_budget budget;
	struct rprof_rulings rulings;

	/* Each has a row for each event, with an entry for each possible CPU. */
	struct rprof_usage *usages;
	struct rprof_load *loads;
	u32 paces[RPROF_MAX_EVENTS];
	bool sharing; /* the events are held to one budget together */

	u64 exempt_hits;
	u64 looked_ns, looked_cycles;
	unsigned long requests; /* the session's count at that time */
	unsigned int unheard; /* seconds with hits since the last request */
};

/* Stopping is right without a start, or after one that failed. It must not hold the lock. */
int rprof_governor_start(struct rprof_session *session);
void rprof_governor_stop(struct rprof_session *session);

int rprof_governor_budget(struct rprof_session *session, struct genl_info *info);

/* Whether the event's probes are gone for good. */
static inline bool rprof_governor_removed(const struct rprof_governor *governor, u32 event)
{
	return governor->rulings.abandoned_ns || governor->rulings.events[event].removed;
}

#endif
