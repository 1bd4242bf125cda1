/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* When a session that runs for good gives way to a fresh one. */
#ifndef RPROF_CONTROL_SESSION_RENEWAL_H
#define RPROF_CONTROL_SESSION_RENEWAL_H

#include "control/target/recorder.h"

/* Each container brings its own binary, which stays open. A process may have 1,024 descriptors. */
#define MAX_NEW_BINARIES 256

/* A zeroed one is at its session's start. */
struct renewal {
	uint64_t next_look_ns;
	size_t least_size;
	uint32_t first_binaries;
};

bool renewal_is_possible(const struct config *config);
bool renewal_is_due(struct renewal *renewal, const struct rig *rig);

#endif
