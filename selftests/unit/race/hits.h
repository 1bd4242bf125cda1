/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Has the Ractors of one process allocate, sweep and fork at once, under the alloc event. */
#ifndef RPROF_TESTS_HITS_H
#define RPROF_TESTS_HITS_H

#include <rprof/netlink.h>

struct tally {
	__u64 objects, forks; /* that the Ractors made */
	__u64 records, notes; /* in the rings; a note is of a death or a fork */
	struct rprof_losses alloc, free;
	int nodes; /* of tracked slots, once the event is gone */
};

/* Ends once each has filled @pages, an object is recorded and, with a budget, a hit is skipped. */
struct tally run_ractors(unsigned int period, unsigned int budget_percent, unsigned long pages);

#endif
