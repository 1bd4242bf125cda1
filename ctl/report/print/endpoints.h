/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of requests by name, and what it cannot know. */
#ifndef RPROF_REPORT_PRINT_ENDPOINTS_H
#define RPROF_REPORT_PRINT_ENDPOINTS_H

#include "report/profile/profile.h"

/* Prints a heading, at most @max_rows names, and what qualifies them. @rest tells of the others. */
void print_endpoints(FILE *out, const struct profile *profile, uint32_t max_rows, const char *rest);

/* Says how exact a duration is, as a line that starts with "note: ". */
void print_resolution(FILE *out, uint64_t period_ns);

#endif
