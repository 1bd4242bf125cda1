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

/* The capture's id for a stack of up to RPROF_MAX_FRAMES + 1 of the walker's @ids. */
uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count);

/* The rest is for one who puts other frames among them, and who never calls stacks_id(). */

#define STACKS_HIDDEN UINT32_MAX
#define STACKS_MAX_DEPTH (RPROF_MAX_FRAMES + RPROF_MAX_NATIVE + RPROF_MAX_KERNEL + 2)

/* One of the walker's frames. */
struct outlined {
	uint32_t frame; /* the capture's, or STACKS_HIDDEN */
	bool seam; /* see RPROF_ID_SEAM */
	uint64_t function; /* of a C method */
};

/* A hash of ids or addresses, and of one more word, that a target cannot foresee. */
uint64_t stacks_hash(const struct stacks *stacks, uint64_t head, const __u64 *words,
		     uint32_t count);

/* Lists them outermost first. The first *@same are as in the last list. */
const struct outlined *stacks_outline(struct stacks *stacks, const __u64 *ids, uint32_t count,
				      uint32_t *same);

/* The id for the @kept outermost frames of the last stack, and these inside them, outermost first. */
uint32_t stacks_extend(struct stacks *stacks, uint32_t kept, const uint32_t *frames,
		       uint32_t count);

#endif
