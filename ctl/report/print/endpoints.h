/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of requests by name, and what it cannot know. */
#ifndef RPROF_REPORT_PRINT_ENDPOINTS_H
#define RPROF_REPORT_PRINT_ENDPOINTS_H

#include "report/print/table.h"
#include "report/profile/profile.h"

/* Prints a heading, the names, and what qualifies them. An excerpt has only the first few. */
void print_endpoints(FILE *out, const struct profile *profile, const struct style *style,
		     bool is_excerpt);

/* Says how exact a duration is, as a line that starts with "note: ". */
void print_resolution(FILE *out, uint64_t period_ns);

#endif
