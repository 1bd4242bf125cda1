/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the walker's frame ids into a capture's stacks, and writes those that are new. */
#ifndef RPROF_NAMES_STACKS_H
#define RPROF_NAMES_STACKS_H

#include "lib/base.h"
#include "names/path.h"
#include "names/tree.h"

struct stacks;

struct stacks *stacks_new(struct capture_writer *writer);
void stacks_free(struct stacks *stacks);

/* Learns a code or frame record. Returns false for any other, or a malformed one. */
bool stacks_define(struct stacks *stacks, const struct rprof_record *record);

/* The capture's id for a stack of up to RPROF_MAX_FRAMES + 1 of the walker's @ids. */
uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count);

/* The same for a path of them. */
uint32_t stacks_of_path(struct stacks *stacks, const struct path *path);

/* The rest is for one who puts other frames among them, and who calls neither of those. */

struct tree *stacks_tree(struct stacks *stacks);

#define STACKS_HIDDEN UINT32_MAX

/* One of the walker's frames. */
struct outlined {
	uint32_t frame; /* the capture's, or STACKS_HIDDEN */
	bool seam; /* see RPROF_ID_SEAM */
	bool is_cut; /* all outside it shows as it would by itself */
	uint64_t function; /* of a C method */
};

/*
 * Lists the frames of @path by place, from @from on. Unless that is 0, the list counts only if the
 * frame there is a cut.
 */
const struct outlined *stacks_outline(struct stacks *stacks, const struct path *path,
				      uint32_t from);

#endif
