/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a call tree as folded stacks, for the folded format and for diff. */
#ifndef RPROF_REPORT_EXPORT_FOLDED_H
#define RPROF_REPORT_EXPORT_FOLDED_H

#include "report/profile/calls.h"

/* A line for each call with weight of its own. @write_counts prints what follows its stack. */
void fold_calls(FILE *out, const struct capture *capture, const struct call *calls, uint32_t count,
		void (*write_counts)(FILE *out, const struct call *call, const void *context),
		const void *context);

#endif
