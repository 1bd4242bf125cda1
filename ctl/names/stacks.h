/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the walker's frame ids into a capture's stacks, and writes those that are new. */
#ifndef RPROF_NAMES_STACKS_H
#define RPROF_NAMES_STACKS_H

#include <rprof/record.h>

#include "capture/writer.h"
#include "lib/base.h"

struct stacks;

struct stacks *stacks_new(struct capture_writer *writer);
void stacks_free(struct stacks *stacks);

/* Learns a code or frame record. Returns false for any other, or a malformed one. */
bool stacks_define(struct stacks *stacks, const struct rprof_record *record);

/*
 * The capture's id for a stack of up to RPROF_MAX_FRAMES + 1 of the walker's @ids, inside which
 * lie up to RPROF_MAX_NATIVE of the capture's own @native frames.
 */
uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count, const uint32_t *native,
		   uint32_t nr_native);

#endif
