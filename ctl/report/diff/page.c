// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A diff as the html format's page, with a tab for each event. */
#include <stdlib.h>

#include "report/diff/rank.h"
#include "report/export/export.h"
#include "report/html/data.h"
#include "report/print/print.h"
#include "report/viewer/origin.h"

static uint32_t without_tag(const struct capture *capture, uint32_t node)
{
	const struct pair pair = capture->nodes.pairs[node];
	const struct capture_function *function;

	if (node == CAPTURE_ROOT)
		return node;
	function = capture_function_of(capture, pair.second);
	return function->kind == CAPTURE_GROUP && !is_group_root(function) &&
			       origin_of(function) != ORIGIN_GEM ?
		       pair.first :
		       node;
}

/* As in the text, which has no frames for waits and classes. */
static struct changed_method *rank_untagged(const struct diff *diff, uint32_t *count)
{
	const struct sums *tagged = &diff->profile->samples;
	struct profile *profile = xzalloc(sizeof(*profile));
	struct changed_method *methods;
	struct diff plain = *diff;

	*profile = *diff->profile;
	profile->samples = (struct sums){};
	for (uint32_t i = 0; i < tagged->keys.count; i++) {
		const struct pair key = tagged->keys.pairs[i];
		struct amount *sum = sums_at(&profile->samples, key.first,
					     without_tag(&profile->capture, key.second));

		sum->samples += tagged->amounts[i].samples;
		sum->weight += tagged->amounts[i].weight;
	}
	plain.profile = profile;
	methods = diff_rank(&plain, count);
	sums_free(&profile->samples);
	free(profile);
	return methods;
}

static char *summarise(const struct diff *diff)
{
	const struct event_totals *totals = diff->profile->totals;
	const uint64_t before = totals[diff->events[BEFORE]].idle.weight;
	const uint64_t after = totals[diff->events[AFTER]].idle.weight;
	char *change = describe_diff(diff), *all;

	if (!before && !after)
		return change;
	all = xasprintf("%s; without %s idle before and %s after", change, spell_time(before).text,
			spell_time(after).text);
	free(change);
	return all;
}

static struct comparison comparison_of(const struct diff *diff)
{
	struct comparison comparison = {
		.events = { diff->events[BEFORE], diff->events[AFTER] },
		.scale = diff->scale,
		.quanta = { diff_quantum(diff, BEFORE), diff_quantum(diff, AFTER) },
		.summary = summarise(diff),
		.loss = describe_diff_loss(diff),
	};
	struct changed_method *methods = rank_untagged(diff, &comparison.nr_ranked);

	comparison.limit = noise_limit(comparison.nr_ranked);
	comparison.ranked = xreallocarray(NULL, comparison.nr_ranked, sizeof(*comparison.ranked));
	for (uint32_t i = 0; i < comparison.nr_ranked; i++)
		comparison.ranked[i] =
			call_function(&diff->profile->capture, methods[i].function)->label;
	free(methods);
	return comparison;
}

void diff_html(const struct diff *diffs, uint32_t count)
{
	struct comparison *comparisons = xreallocarray(NULL, count, sizeof(*comparisons));
	char *names = xasprintf("%s -> %s", diffs->names[BEFORE], diffs->names[AFTER]);

	for (uint32_t i = 0; i < count; i++)
		comparisons[i] = comparison_of(&diffs[i]);
	write_page(diffs->out, &(struct page){ diffs->profile, names, comparisons, count });
	for (uint32_t i = 0; i < count; i++) {
		free(comparisons[i].ranked);
		free(comparisons[i].summary);
		free(comparisons[i].loss);
	}
	free(comparisons);
	free(names);
}
