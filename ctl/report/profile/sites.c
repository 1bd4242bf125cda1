// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums each native function by the innermost Ruby frame outside it, in one walk of the stacks. */
#include <stdlib.h>

#include "report/profile/sites.h"

/* CAPTURE_ROOT is nobody's child or sibling, so it stands for none. */
struct visit {
	uint32_t first_child;
	uint32_t next_sibling;
	uint32_t site; /* the innermost Ruby frame so far, or CAPTURE_NONE */
};

struct tally {
	uint64_t weight;
	uint32_t active; /* the frames of the current stack that have this function and site */
};

struct walk {
	const struct capture *capture;
	const struct amount *totals;
	struct visit *visits; /* by node */
	struct pair_table keys; /* (function, site) */
	struct tally *tallies;
};

/* NULL unless @node is native and has a site. */
static struct tally *tally_of(struct walk *walk, uint32_t node)
{
	const struct capture *capture = walk->capture;
	const uint32_t function = capture->frames[capture->nodes.pairs[node].second].function;
	const uint32_t site = walk->visits[node].site;

	if (site == CAPTURE_NONE || !capture_is_native(&capture->functions[function]))
		return NULL;
	return pair_item(&walk->keys, walk->tallies, function, site);
}

static void enter(struct walk *walk, uint32_t node)
{
	const struct pair pair = walk->capture->nodes.pairs[node];
	const enum capture_kind kind = capture_function_of(walk->capture, pair.second)->kind;
	struct tally *tally;

	if (kind == CAPTURE_RUBY)
		walk->visits[node].site = pair.second;
	else if (kind == CAPTURE_UNKNOWN || kind == CAPTURE_GROUP)
		walk->visits[node].site = CAPTURE_NONE; /* the true one may be this very frame */
	else
		walk->visits[node].site = walk->visits[pair.first].site;

	/* Only the outermost call counts, so recursion counts once. */
	tally = tally_of(walk, node);
	if (tally && !tally->active++)
		tally->weight += walk->totals[node].weight;
}

/* Returns the node to enter next, after leaving @node and each caller that it is the last of. */
static uint32_t leave(struct walk *walk, uint32_t node)
{
	for (; node != CAPTURE_ROOT; node = walk->capture->nodes.pairs[node].first) {
		struct tally *tally = tally_of(walk, node);

		if (tally)
			tally->active--;
		if (walk->visits[node].next_sibling)
			return walk->visits[node].next_sibling;
	}
	return CAPTURE_ROOT;
}

void sites_find(const struct capture *capture, const struct amount *totals, struct method *methods)
{
	struct visit *visits = xzalloc(capture->nodes.count * sizeof(*visits));
	struct walk walk = { .capture = capture, .totals = totals, .visits = visits };

	visits[CAPTURE_ROOT].site = CAPTURE_NONE;
	for (uint32_t node = capture->nodes.count - 1; node != CAPTURE_ROOT; node--) {
		struct visit *parent = &visits[capture->nodes.pairs[node].first];

		if (!totals[node].samples)
			continue;
		visits[node].next_sibling = parent->first_child;
		parent->first_child = node;
	}
	for (uint32_t node = visits[CAPTURE_ROOT].first_child; node != CAPTURE_ROOT;
	     node = visits[node].first_child ?: leave(&walk, node))
		enter(&walk, node);

	for (uint32_t i = 0; i < walk.keys.count; i++) {
		struct method *method = &methods[walk.keys.pairs[i].first];

		if (walk.tallies[i].weight > method->from_site) {
			method->site = walk.keys.pairs[i].second;
			method->from_site = walk.tallies[i].weight;
		}
	}
	pair_table_free(&walk.keys);
	free(walk.tallies);
	free(visits);
}
