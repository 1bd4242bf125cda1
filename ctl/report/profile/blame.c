// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows each stack inwards, a node at a time, and keeps who is to blame for it. */
#include <stdlib.h>

#include "report/profile/blame.h"
#include "report/profile/paths.h"

enum realm realm_of(const struct capture_function *function)
{
	if (gem_of_code(function).data)
		return REALM_GEM;
	switch (function->kind) {
	case CAPTURE_RUBY:
		if (is_application(function))
			return REALM_APPLICATION;
		return is_built_in(function->path) ? REALM_CORE : REALM_STDLIB;
	case CAPTURE_CFUNC:
	case CAPTURE_GC:
		return REALM_CORE;
	case CAPTURE_UNKNOWN:
		return REALM_UNKNOWN;
	default:
		return REALM_NONE;
	}
}

enum realm realm_at(struct blames *blames, const struct capture *capture, uint32_t frame)
{
	const uint32_t function = capture->frames[frame].function;

	while (blames->nr_realms <= function) {
		const enum realm realm = realm_of(&capture->functions[blames->nr_realms]);

		array_append(blames->realms, blames->nr_realms, realm);
	}
	return blames->realms[function];
}

static struct blame step_in(struct blames *blames, const struct capture *capture, uint32_t node)
{
	const uint32_t frame = capture->nodes.pairs[node].second;
	const enum realm realm = realm_at(blames, capture, frame);
	struct blame blame = blames->nodes[capture->nodes.pairs[node].first];

	if (realm == REALM_APPLICATION)
		return (struct blame){ frame, node, CAPTURE_NONE };
	if (realm >= REALM_UNKNOWN)
		blame.innermost = frame;
	if (realm != REALM_NONE && blame.callee == CAPTURE_NONE)
		blame.callee = frame;
	else if (realm == REALM_GEM && (blame.application == CAPTURE_ROOT ||
					realm_at(blames, capture, blame.callee) != REALM_GEM))
		blame.callee = frame;
	return blame;
}

struct blame blame_of(struct blames *blames, const struct capture *capture, uint32_t node)
{
	while (blames->nr_nodes <= node) {
		struct blame blame = { CAPTURE_NONE, CAPTURE_ROOT, CAPTURE_NONE };

		if (blames->nr_nodes != CAPTURE_ROOT)
			blame = step_in(blames, capture, blames->nr_nodes);
		array_append(blames->nodes, blames->nr_nodes, blame);
	}
	return blames->nodes[node];
}

void blames_free(struct blames *blames)
{
	free(blames->realms);
	free(blames->nodes);
}
