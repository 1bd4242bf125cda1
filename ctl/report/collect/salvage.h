/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finishes a capture that ran out of room, so that it still accounts for every hit. */
#ifndef RPROF_REPORT_COLLECT_SALVAGE_H
#define RPROF_REPORT_COLLECT_SALVAGE_H

#include "report/collect/collector.h"

/*
 * Comes after the last drain. Replaces the end of the capture in @fd with a count of all that the
 * file lacks. Returns false if even that cannot be written; @tally is filled either way.
 */
bool salvage_capture(const struct collector *collector, int fd, uint64_t end_ns, const __u64 *lost,
		     struct rprof_tally *tally);

#endif
