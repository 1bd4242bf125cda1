/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shares the time that wall's threads have run among the ticks that met them. */
#ifndef RPROF_REPORT_EVENT_RUNS_H
#define RPROF_REPORT_EVENT_RUNS_H

#include <rprof/wait.h>

#include "report/collect/track.h"

/* What one thread has run. A zeroed one is empty. */
struct run {
	uint64_t ran_ns; /* that no record has yet */
	uint64_t written_ns;
	struct note *ticks; /* that wait for their weights */
	size_t nr_ticks, room;
	struct note last; /* the tick written last, if it has a time */

	bool named; /* it has waited as a Ruby thread, which was @thread */
	uint32_t thread;
	uint64_t ended_ns;
};

/* The short runs of a session. Only @track needs setting. */
struct runs {
	struct track *track;
	struct run *ended; /* not in the pool */
	size_t nr_ended;
	uint64_t nr_short;
	struct run pool;
};

void run_tick(struct runs *runs, struct run *run, const struct note *tick);

/* The thread has ended. Leaves @run empty. */
void run_end(struct runs *runs, struct run *run, uint64_t time_ns);

/* Writes what has been held too long at @time_ns. Returns the time up to which nothing is held. */
uint64_t run_catch_up(struct runs *runs, struct run *run, uint64_t time_ns);
uint64_t runs_catch_up(struct runs *runs, uint64_t time_ns);

/* Writes all the time so far. */
void run_settle(struct runs *runs, struct run *run, uint64_t time_ns);
void runs_settle(struct runs *runs, uint64_t time_ns);

void run_free(struct run *run);

/* Time of which only the kind is known. No expression can be judged for it. */
struct unseen {
	enum rprof_mark why;
	enum rprof_wait wait;
	uint32_t thread;
	uint64_t time_ns, weight;
};

void unseen_write(struct track *track, const struct unseen *unseen);

#endif
