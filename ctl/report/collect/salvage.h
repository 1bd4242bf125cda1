/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finishes a capture that ran out of room, so that it still accounts for every hit. */
#ifndef RPROF_CONTROL_SESSION_SALVAGE_H
#define RPROF_CONTROL_SESSION_SALVAGE_H

#include "control/collect/collector.h"

struct salvage {
	uint64_t records; /* that the file holds */
	uint64_t lost; /* for any reason */
};

/*
 * Comes after the last drain. Replaces the end of the capture in @fd with a count of all that the
 * file lacks. Returns false if even that cannot be written; @result holds either way.
 */
bool salvage_capture(const struct collector *collector, int fd, uint64_t end_ns,
		     struct salvage *result);

#endif
