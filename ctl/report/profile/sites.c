// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums each native function by the innermost Ruby frame outside it, in one walk of the stacks. */
#include <stdlib.h>

#include "report/profile/sites.h"

void sites_find(const struct capture *capture, const struct tour *tour, struct method *methods)
{
	/* By depth: the innermost Ruby frame so far, or CAPTURE_NONE. */
	uint32_t *sites = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*sites));
	struct nesting nesting = {};
	struct sums sums = {}; /* by (function, site) */

	for_each_stop(stop, tour) {
		const struct capture_function *function = &capture->functions[stop->function];
		uint32_t site = stop->depth ? sites[stop->depth - 1] : CAPTURE_NONE;
		uint32_t key = CAPTURE_NONE;

		if (function->kind == CAPTURE_RUBY)
			site = stop->frame;
		else if (function->kind == CAPTURE_UNKNOWN || function->kind == CAPTURE_GROUP)
			site = CAPTURE_NONE; /* the true one may be this very frame */
		sites[stop->depth] = site;
		if (site != CAPTURE_NONE && capture_is_native(function))
			key = sums_index(&sums, stop->function, site);
		if (nesting_enter(&nesting, stop, key))
			sums.amounts[key].weight += stop->total;
	}
	for (uint32_t i = 0; i < sums.keys.count; i++) {
		struct method *method = &methods[sums.keys.pairs[i].first];

		if (sums.amounts[i].weight > method->from_site) {
			method->site = sums.keys.pairs[i].second;
			method->from_site = sums.amounts[i].weight;
		}
	}
	sums_free(&sums);
	nesting_free(&nesting);
	free(sites);
}
