/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The stacks that the selected samples have, numbered anew, so that a file tells of no others. */
#ifndef RPROF_REPORT_VIEWER_STACKS_H
#define RPROF_REPORT_VIEWER_STACKS_H

#include "report/profile/profile.h"

struct used_stacks {
	const struct capture_function **functions;
	struct capture_frame *frames;
	struct pair *nodes; /* (parent, frame), after CAPTURE_ROOT; parents come first */
	uint32_t nr_functions;
	uint32_t nr_frames;
	uint32_t nr_nodes;
	/* By the node of a sample. None gets CAPTURE_ROOT: an empty stack gets NO_FRAMES. */
	uint32_t *node_of;
};

void used_stacks_find(struct used_stacks *used, const struct profile *profile);
void used_stacks_free(struct used_stacks *used);

#endif
