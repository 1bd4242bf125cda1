/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The Ruby line that led to each native function, for a table that shows no stacks. */
#ifndef RPROF_REPORT_PROFILE_SITES_H
#define RPROF_REPORT_PROFILE_SITES_H

#include "report/profile/calls.h"

/*
 * Sets the site of each native one of @methods, which are indexed by function. @totals is what
 * passes through each node.
 */
void sites_find(const struct capture *capture, const struct amount *totals, struct method *methods);

#endif
