/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides when to wake the collector, or a CPU: for all news since it last looked, and only once. */
#ifndef RPROF_BASE_DOORBELL_H
#define RPROF_BASE_DOORBELL_H

#include <linux/atomic.h>

struct rprof_doorbell {
	atomic_t rung;
};

/* Comes after the news. Returns whether it is for the caller to do the waking. */
static inline bool rprof_doorbell_press(struct rprof_doorbell *doorbell)
{
	/* Orders the news before the test; pairs with the xchg in rprof_doorbell_answer(). */
	smp_mb();
	return !atomic_read(&doorbell->rung) && !atomic_xchg(&doorbell->rung, 1);
}

/* Comes before whoever was woken looks for news. */
static inline void rprof_doorbell_answer(struct rprof_doorbell *doorbell)
{
	atomic_xchg(&doorbell->rung, 0);
}

#endif
