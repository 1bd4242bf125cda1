/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The attached processes, for their maps and for the events that have to look after each one. */
#ifndef RPROF_CONTROL_TARGET_ROSTER_H
#define RPROF_CONTROL_TARGET_ROSTER_H

#include "control/target/chart.h"
#include "control/target/frameworks.h"
#include "lib/hash.h"

#define NEVER UINT64_MAX

/* What one event knows of one process. */
struct visit {
	uint32_t count; /* of earlier visits */
	uint64_t last_ns;
	uint64_t next_ns; /* NEVER, unless a visit sets it */
	void *state; /* zeroed at first or, in a forked child, a copy of a relative's */
};

struct member {
	uint32_t cookie;
	struct ruby ruby;
	struct chart *chart;
	struct census census;
	uint32_t stirs; /* as in struct rprof_target_info */
	uint64_t stirred_ns; /* when that was last seen to change */
	bool parks; /* the module has seen it park fibers or M:N threads */
	bool listed;
	UT_hash_handle hh;
	struct visit visits[];
};

struct roster {
	struct recorder *recorders;
	uint32_t nr_recorders;
	struct member *members;
	bool needed; /* some event tends processes */
	uint32_t nr_added; /* since the last refresh */
	uint64_t news; /* as in struct rprof_counters, at that time */
	uint64_t started_ns; /* when the first visits were over; 0 until then */
	bool finishing; /* these are the last */
	uint64_t refreshed_ns;
	uint64_t unseen_since_ns; /* a member that has had no visit appeared after this */
};

void roster_init(struct roster *roster, struct recorder *recorders, uint32_t count);
void roster_free(struct roster *roster);

void roster_add(struct roster *roster, const struct ruby *ruby, uint32_t cookie);
struct member *roster_find(const struct roster *roster, uint32_t cookie);

/* Learns from the module which processes have been forked and which are gone, if that matters. */
void roster_refresh(struct roster *roster);

/* Does so at once if the module has @news, and plans the visits that those call for. */
void roster_hear(struct roster *roster, uint64_t news);

/* Makes the maps, and the searches for frameworks, that are due. */
void roster_chart(struct roster *roster);

/* Makes the first visits. With @strict, an event that fails in every process is an error. */
int roster_start(struct roster *roster, bool strict, struct error *err);

/* When the next visit is due. */
uint64_t roster_due(const struct roster *roster);

/* Makes the visits that are due @by then, and returns when the next is. Failures become notices. */
uint64_t roster_tend(struct roster *roster, uint64_t by);

/* Makes at once each visit that is planned. */
void roster_finish(struct roster *roster);

/* Has @recorder visit every process again, at once. */
void roster_recall(struct roster *roster, const struct recorder *recorder);

static inline struct rprof_who member_who(const struct member *member)
{
	return (struct rprof_who){ member->ruby.pid, member->cookie, member->ruby.vm.id };
}

#endif
