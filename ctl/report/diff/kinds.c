// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes out the kinds of frame that only one side has, since all of those would read as new. */
#include <stdlib.h>

#include "report/diff/diff.h"

/* Whether these are there depends on how a capture was recorded, and not on the program. */
#define OPTIONAL_KINDS (1U << CAPTURE_NATIVE | 1U << CAPTURE_KERNEL)

static unsigned int kind_at(const struct capture *capture, uint32_t node)
{
	return 1U << capture_function_of(capture, capture->nodes.pairs[node].second)->kind;
}

static void find_kinds(const struct diff *diff, unsigned int *kinds)
{
	const struct capture *capture = &diff->profile->capture;
	const struct pair_table *stacks = &diff->profile->samples.keys;
	uint8_t *of_nodes = xzalloc(capture->nodes.count * sizeof(*of_nodes));

	for (uint32_t node = CAPTURE_ROOT + 1; node < capture->nodes.count; node++)
		of_nodes[node] = of_nodes[capture->nodes.pairs[node].first] |
				 (kind_at(capture, node) & OPTIONAL_KINDS);
	for (uint32_t i = 0; i < stacks->count; i++) {
		for (enum side side = BEFORE; side < NR_SIDES; side++) {
			if (stacks->pairs[i].first == diff->events[side])
				kinds[side] |= of_nodes[stacks->pairs[i].second];
		}
	}
	free(of_nodes);
}

/* For each node, the one that is left without the frames of @kinds. */
static uint32_t *strip_nodes(struct capture *capture, unsigned int kinds)
{
	const uint32_t count = capture->nodes.count;
	uint32_t *stripped = xzalloc(count * sizeof(*stripped));

	for (uint32_t node = CAPTURE_ROOT + 1; node < count; node++) {
		const struct pair pair = capture->nodes.pairs[node];

		stripped[node] =
			kind_at(capture, node) & kinds ?
				stripped[pair.first] :
				intern_pair(&capture->nodes, stripped[pair.first], pair.second);
	}
	return stripped;
}

static void strip_event(struct profile *profile, uint32_t event, unsigned int kinds)
{
	uint32_t *stripped = strip_nodes(&profile->capture, kinds);
	struct sums sums = {};

	for (uint32_t i = 0; i < profile->samples.keys.count; i++) {
		const struct pair key = profile->samples.keys.pairs[i];
		struct amount *sum = sums_at(
			&sums, key.first, key.first == event ? stripped[key.second] : key.second);

		sum->samples += profile->samples.amounts[i].samples;
		sum->weight += profile->samples.amounts[i].weight;
	}
	sums_free(&profile->samples);
	profile->samples = sums;
	free(stripped);
}

void diff_level_kinds(const struct diff *diff, struct profile *profile)
{
	unsigned int kinds[NR_SIDES] = {};

	if (!profile->capture.has_native || !profile->totals[diff->events[BEFORE]].samples ||
	    !profile->totals[diff->events[AFTER]].samples)
		return;
	find_kinds(diff, kinds);
	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const unsigned int own = kinds[side] & ~kinds[!side];
		char *text;

		if (!own)
			continue;
		strip_event(profile, diff->events[side], own);
		text = xasprintf("only %s has %s frames, so their time counts for their callers",
				 diff->names[side],
				 own & 1U << CAPTURE_NATIVE ? "native" : "kernel");
		capture_add_notice(&profile->capture, CAPTURE_NONE, 0, capture_string(text));
		free(text);
	}
}
