// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Picks the nodes, frames and functions that samples reach. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/calls.h"
#include "report/viewer/stacks.h"

/* By the capture's ids: the new number plus one, or 0. */
struct numbers {
	uint32_t *functions;
	uint32_t *frames;
};

/* The id after the capture's last frame stands for a stack without frames. */
static uint32_t use_frame(struct used_stacks *used, const struct capture *capture,
			  const struct numbers *numbers, uint32_t id)
{
	if (!numbers->frames[id]) {
		struct capture_frame frame = { .function = capture->nr_functions };

		if (id < capture->nr_frames)
			frame = capture->frames[id];
		if (!numbers->functions[frame.function]) {
			array_append(used->functions, used->nr_functions,
				     call_function(capture, frame.function));
			numbers->functions[frame.function] = used->nr_functions;
		}
		frame.function = numbers->functions[frame.function] - 1;
		array_append(used->frames, used->nr_frames, frame);
		numbers->frames[id] = used->nr_frames;
	}
	return numbers->frames[id] - 1;
}

/* Makes node_of nonzero for every sampled node and its callers. */
static void mark_nodes(uint32_t *node_of, const struct profile *profile)
{
	const struct pair_table *sampled = &profile->samples.keys;

	for (uint32_t i = 0; i < sampled->count; i++) {
		uint32_t node = sampled->pairs[i].second;

		do {
			node_of[node] = 1;
			node = node == CAPTURE_ROOT ? node :
						      profile->capture.nodes.pairs[node].first;
		} while (node != CAPTURE_ROOT && !node_of[node]);
	}
}

void used_stacks_find(struct used_stacks *used, const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	const struct numbers numbers = {
		.functions = xzalloc(nr_call_functions(capture) * sizeof(uint32_t)),
		.frames = xzalloc((capture->nr_frames + 1) * sizeof(uint32_t)),
	};

	*used = (struct used_stacks){ .node_of = xzalloc(capture->nodes.count * sizeof(uint32_t)) };
	mark_nodes(used->node_of, profile);
	array_append(used->nodes, used->nr_nodes, (struct pair){});
	for (uint32_t id = CAPTURE_ROOT; id < capture->nodes.count; id++) {
		struct pair node = { CAPTURE_ROOT, capture->nr_frames };

		if (!used->node_of[id])
			continue;
		if (id != CAPTURE_ROOT)
			node = capture->nodes.pairs[id];
		if (node.first != CAPTURE_ROOT)
			node.first = used->node_of[node.first];
		node.second = use_frame(used, capture, &numbers, node.second);
		used->node_of[id] = used->nr_nodes;
		array_append(used->nodes, used->nr_nodes, node);
	}
	free(numbers.functions);
	free(numbers.frames);
}

void used_stacks_free(struct used_stacks *used)
{
	free(used->functions);
	free(used->frames);
	free(used->nodes);
	free(used->node_of);
}
