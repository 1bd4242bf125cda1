/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a report says of the waits for work that it has set apart. */
#ifndef RPROF_REPORT_PRINT_IDLE_H
#define RPROF_REPORT_PRINT_IDLE_H

#include "report/print/table.h"
#include "report/profile/profile.h"

/* A line with their sum, if @event has any. */
void print_idle_total(FILE *out, const struct profile *profile, uint32_t event);
/* Their sum, and the methods that have most of it. Returns false if @event has none. */
bool print_idle(FILE *out, const struct profile *profile, uint32_t event,
		const struct style *style);

#endif
