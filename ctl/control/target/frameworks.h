/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the module what frameworks there are, and which of them each process has loaded. */
#ifndef RPROF_CONTROL_TARGET_FRAMEWORKS_H
#define RPROF_CONTROL_TARGET_FRAMEWORKS_H

#include "control/target/recorder.h"

struct member;

/* The search of one process for frameworks. */
struct census {
	uint32_t hints; /* as in struct rprof_target_info */
	uint32_t failures; /* in a row */
	uint64_t next_ns;
	uint64_t rested_ns; /* when the last has had its rest */
};

/* Adds a file to those of @config. Returns an exit status, and prints why. */
int frameworks_add_file(struct config *config, const char *path);

/* Comes before the inspector has seen any target, since the module will run what it answers. */
int frameworks_send(struct rig *rig, struct error *err);

/* Looks at the process, if that is due @by then. Any notices are @recorder's. */
void frameworks_tend(struct recorder *recorder, struct member *member, uint64_t by);

#endif
