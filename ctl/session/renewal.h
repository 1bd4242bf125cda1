/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* When a session that runs for good gives way to a fresh one. */
#ifndef RPROF_SESSION_RENEWAL_H
#define RPROF_SESSION_RENEWAL_H

#include "session/config.h"

/* A zeroed one is at its session's start. */
struct renewal {
	uint64_t next_look_ns;
	size_t least_size;
};

bool renewal_is_due(struct renewal *renewal, const struct config *config);

#endif
