/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How long one request took, and on what, from its wall records. */
#ifndef RPROF_REPORT_PROFILE_TIMING_H
#define RPROF_REPORT_PROFILE_TIMING_H

#include "capture/reader.h"

struct profile;

/* Each tick comes at a random time within its period, so two may be this many periods apart. */
#define TICK_GAP 2

/* What time went on. Time with a statement is SQL, whatever the thread's state. */
enum cost {
	COST_CPU,
	COST_GC,
	COST_GVL,
	COST_LOCK,
	COST_IO,
	COST_SQL,
	COST_SLEEP,
	COST_PREEMPTED,
	COST_OTHER, /* a wait of no known kind, or time for which the request has no record */
	NR_COSTS
};

extern const char *const cost_names[NR_COSTS];

/* One wall record. */
struct piece {
	uint64_t ns;
	struct capture_text sql;
	uint32_t node;
	enum cost cost;
	bool running; /* it is a tick, which stands for @ns; a wait was measured */
};

struct piece piece_of(struct profile *profile, const struct capture_entry *entry);

/* The first instant at which a record that has @time_ns saw its thread. */
static inline uint64_t piece_start(const struct piece *piece, uint64_t time_ns)
{
	if (piece->running)
		return time_ns;
	return time_ns > piece->ns ? time_ns - piece->ns : 0;
}

/* The latest wait of a thread. A zeroed one is none. */
struct last_wait {
	uint64_t end_ns;
	uint64_t request;
};

/*
 * The request that a record's time belongs to, or 0. Call it for each of a thread's records, in the
 * order in which they were written.
 */
uint64_t piece_owner(struct last_wait *last, const struct capture_entry *entry,
		     const struct piece *piece);

/* A zeroed one has no records. */
struct timing {
	uint64_t first_ns, last_ns; /* the first and the last instant at which it was seen */
	uint64_t costs[NR_COSTS];
	uint32_t nr_ticks, nr_waits;

	/* From timing_settle(). */
	uint64_t duration_ns; /* the sum of @costs */
	float tick_scale; /* what it has multiplied the ticks' weights by */

	/* The rest is timing.c's own. */
	bool disordered;
	uint64_t waits_from_ns, waits_to_ns;
	uint64_t head_ns, tail_ns; /* the weight of the ticks before those, and after them */
	uint64_t sql_ran_ns;
};

/* @time_ns is the record's own. */
void timing_add(struct timing *timing, const struct piece *piece, uint64_t time_ns);
/* Follows the last record. @period_ns is that of the ticks. */
void timing_settle(struct timing *timing, uint64_t period_ns);

/* From the earliest that it may have begun, unseen, to the latest that it may have ended. */
struct capture_span timing_widest(const struct timing *timing, uint64_t period_ns);

/* Only chance showed it: it never waited, and one tick met it. Others like it were not seen. */
static inline bool timing_is_glimpse(const struct timing *timing)
{
	return !timing->nr_waits && timing->nr_ticks == 1;
}

#endif
