/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The Ruby line that led to each native function, for a table that shows no stacks. */
#ifndef RPROF_REPORT_PROFILE_SITES_H
#define RPROF_REPORT_PROFILE_SITES_H

#include "report/profile/calls.h"
#include "report/profile/tour.h"

/* Sets the site of each native one of @methods, which are indexed by function. */
void sites_find(const struct capture *capture, const struct tour *tour, struct method *methods);

#endif
