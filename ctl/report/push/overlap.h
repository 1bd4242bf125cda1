/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells which samples of a session its predecessor has recorded too. */
#ifndef RPROF_REPORT_PUSH_OVERLAP_H
#define RPROF_REPORT_PUSH_OVERLAP_H

#include "capture/reader.h"

/* What one capture covers. A zeroed one covers nothing. */
struct coverage {
	uint64_t end_ns;
	struct pair_table hitters; /* tid and event */
	uint64_t *last_ns; /* of each of those */
};

void coverage_add(struct coverage *coverage, const struct capture *capture,
		  const struct capture_entry *sample);

/* @sample is of the next session's @capture, which has the same events. */
bool coverage_has(struct coverage *coverage, const struct capture *capture,
		  const struct capture_entry *sample);

void coverage_free(struct coverage *coverage);

#endif
