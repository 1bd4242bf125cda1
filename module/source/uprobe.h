/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A uprobe at one instruction, with breakpoints in targets alone. */
#ifndef RPROF_SOURCE_UPROBE_H
#define RPROF_SOURCE_UPROBE_H

#include <rprof/record.h>

#include "base/compat.h"
#include "source/source.h"

struct rprof_uprobe {
	struct rprof_source source;
	struct compat_uprobe probe;
	struct file *file; /* keeps the inode and its mount */
	enum rprof_role role;
	bool versioned; /* another version of the function may hand its calls on to this one */
};

int rprof_uprobe_arm(struct rprof_source *source, struct rprof_request *request);
void rprof_uprobe_disarm(struct rprof_source *source);
void rprof_uprobe_release(struct rprof_source *source);

/* Writes what the hit's role asks for. Only one that @is_call can be a record. */
void rprof_uprobe_note(struct rprof_hit *hit, bool is_call);

#define RPROF_UPROBE_OPS                                                           \
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS), .arm = rprof_uprobe_arm, \
	.disarm = rprof_uprobe_disarm, .sync = compat_uprobe_sync,                 \
	.release = rprof_uprobe_release, .price = RPROF_TRAP_STEPPED

#endif
