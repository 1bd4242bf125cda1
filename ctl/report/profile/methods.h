/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One event's methods, each with its self and total weight. */
#ifndef RPROF_REPORT_PROFILE_METHODS_H
#define RPROF_REPORT_PROFILE_METHODS_H

#include "report/profile/calls.h"

struct method {
	uint32_t function; /* for call_function() */
	uint64_t self;
	uint64_t total; /* a sample counts once, however deeply the method recurses */
};

/* Lists those that have samples, by self and then by total. The caller frees the list. */
struct method *methods_of_event(const struct profile *profile, uint32_t event,
				enum call_merge merge, uint32_t *count);

#endif
