/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The time in which each event was recorded, which leaves out the arming and disarming of probes. */
#ifndef RPROF_REPORT_PROFILE_RECORDED_H
#define RPROF_REPORT_PROFILE_RECORDED_H

#include "capture/reader.h"

/* What one event's samples in one capture cover. A zeroed one has none. */
struct extent {
	struct capture_span span;
	uint64_t samples;
	double weight;
};

void extent_add(struct extent *extent, const struct capture *capture,
		const struct capture_entry *sample);

/* @reader has been read to its end, and @extents has the samples of each event that it gave. */
struct capture_span recorded_span(const struct capture *capture,
				  const struct capture_reader *reader, const struct extent *extents,
				  uint32_t event);

#endif
