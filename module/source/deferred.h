/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The threads that left their CPU before wall had their stack. It never allocates or waits. */
#ifndef RPROF_SOURCE_DEFERRED_H
#define RPROF_SOURCE_DEFERRED_H

#include <linux/atomic.h>
#include <linux/threads.h>

/* What only the start of a wait can tell. */
struct rprof_deferral {
	u32 pid : 24; /* 0 in a free place */
	u32 wait : 7; /* enum rprof_wait */
	u32 may_be_queued : 1;
};

static_assert(PID_MAX_LIMIT <= 1 << 24);

/* Pids are given out in turn, so this has room for some thousands of deep sleepers. */
#define RPROF_DEFERRAL_SETS 4096
#define RPROF_DEFERRAL_WAYS 4

union rprof_deferral_place {
	struct rprof_deferral deferral;
	u32 word;
};

struct rprof_deferrals {
	u32 sets[RPROF_DEFERRAL_SETS][RPROF_DEFERRAL_WAYS];
};

/* If there is no room, the collector finds a wait without a stack, and counts it as lost. */
static inline void rprof_defer(struct rprof_deferrals *all, pid_t pid, struct rprof_deferral how)
{
	u32 *set = all->sets[(u32)pid % RPROF_DEFERRAL_SETS];
	union rprof_deferral_place place = { how };

	place.deferral.pid = pid;
	for (int way = 0; way < RPROF_DEFERRAL_WAYS; way++)
		if (!cmpxchg(&set[way], 0, place.word))
			return;
}

/* The scheduler orders this after the same thread's rprof_defer(). */
static inline bool rprof_take_deferral(struct rprof_deferrals *all, pid_t pid,
				       struct rprof_deferral *how)
{
	u32 *set = all->sets[(u32)pid % RPROF_DEFERRAL_SETS];

	for (int way = 0; way < RPROF_DEFERRAL_WAYS; way++) {
		const union rprof_deferral_place place = { .word = READ_ONCE(set[way]) };

		if (unlikely(place.word && place.deferral.pid == pid)) {
			*how = place.deferral;
			WRITE_ONCE(set[way], 0);
			return true;
		}
	}
	return false;
}

#endif
