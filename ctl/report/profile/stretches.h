/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Stretches of time, each of one process in one session, from captures in any order. */
#ifndef RPROF_REPORT_PROFILE_STRETCHES_H
#define RPROF_REPORT_PROFILE_STRETCHES_H

#include <stddef.h>
#include <stdint.h>

struct stretch {
	uint32_t session;
	uint32_t pid;
	uint64_t from_ns;
	uint64_t to_ns;
};

/* A zeroed one is empty. */
struct stretches {
	struct stretch *list;
	size_t count;
};

/* Follows the last addition. Makes one of those that overlap, or are at most @gap_ns apart. */
void stretches_join(struct stretches *stretches, uint64_t gap_ns);

/* The last of @like's process that begins by the end of @like, or NULL. */
const struct stretch *stretches_find(const struct stretches *stretches, const struct stretch *like);

#endif
