// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Orders the nodes in two passes. A parent's number is below its children's, so neither recurses. */
#include <stdlib.h>

#include "report/profile/tour.h"

struct subtree {
	uint64_t self;
	uint64_t inside; /* the weight of its children */
	uint32_t size; /* its stops, without itself; once it is placed, where the next child goes */
	uint32_t place;
};

static struct subtree *measure(const struct profile *profile, uint32_t event)
{
	const struct pair_table *nodes = &profile->capture.nodes;
	const struct sums *samples = &profile->samples;
	struct subtree *subtrees = xzalloc(nodes->count * sizeof(*subtrees));

	for (uint32_t i = 0; i < samples->keys.count; i++) {
		if (samples->keys.pairs[i].first == event)
			subtrees[samples->keys.pairs[i].second].self = samples->amounts[i].weight;
	}
	for (uint32_t node = nodes->count - 1; node != CAPTURE_ROOT; node--) {
		struct subtree *parent = &subtrees[nodes->pairs[node].first];
		const uint64_t total = subtrees[node].self + subtrees[node].inside;

		parent->inside += total;
		parent->size += subtrees[node].size + !!total;
	}
	return subtrees;
}

struct tour tour_of(const struct profile *profile, uint32_t event)
{
	const struct capture *capture = &profile->capture;
	struct subtree *subtrees = measure(profile, event);
	struct tour tour = { .count = subtrees[CAPTURE_ROOT].size,
			     .frameless = subtrees[CAPTURE_ROOT].self };

	tour.stops = xreallocarray(NULL, tour.count + 1, sizeof(*tour.stops));
	subtrees[CAPTURE_ROOT] = (struct subtree){ .place = CAPTURE_NONE };
	for (uint32_t node = CAPTURE_ROOT + 1; node < capture->nodes.count; node++) {
		const struct pair pair = capture->nodes.pairs[node];
		struct subtree *own = &subtrees[node], *parent = &subtrees[pair.first];

		if (!own->self && !own->inside)
			continue;
		own->place = parent->size;
		parent->size += own->size + 1;
		own->size = own->place + 1;
		tour.stops[own->place] = (struct stop){
			.frame = pair.second,
			.function = capture->frames[pair.second].function,
			.depth = pair.first == CAPTURE_ROOT ? 0 :
							      tour.stops[parent->place].depth + 1,
			.caller = parent->place,
			.self = own->self,
			.total = own->self + own->inside,
		};
	}
	free(subtrees);
	return tour;
}

bool nesting_enter(struct nesting *nesting, const struct stop *stop, uint32_t key)
{
	bool outermost;

	if (!nesting->path)
		nesting->path = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*nesting->path));
	while (nesting->depth > stop->depth) {
		const uint32_t left = nesting->path[--nesting->depth];

		if (left != CAPTURE_NONE)
			nesting->active[left] = false;
	}
	while (key != CAPTURE_NONE && nesting->nr_keys <= key)
		array_append(nesting->active, nesting->nr_keys, false);
	outermost = key != CAPTURE_NONE && !nesting->active[key];
	if (outermost)
		nesting->active[key] = true;
	nesting->path[nesting->depth++] = outermost ? key : CAPTURE_NONE;
	return outermost;
}

void nesting_free(struct nesting *nesting)
{
	free(nesting->path);
	free(nesting->active);
}
