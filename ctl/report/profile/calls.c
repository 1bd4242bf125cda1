// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds a call tree. A parent's number is below its children's, so no step needs recursion. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/calls.h"
#include "report/profile/sites.h"

struct branch {
	struct call call;
	uint32_t size; /* the calls in its subtree, itself too */
	uint32_t next_position; /* in the list, of its next child */
};

struct tree {
	const struct capture *capture;
	struct pair_table keys; /* (parent, what merges); 0 is the root, which is not listed */
	struct branch *branches;
};

uint32_t nr_call_functions(const struct capture *capture)
{
	return capture->nr_functions + 1;
}

const struct capture_function *call_function(const struct capture *capture, uint32_t function)
{
	static const struct capture_function no_frames = {
		.kind = CAPTURE_UNKNOWN,
		.label = { NO_FRAMES, sizeof(NO_FRAMES) - 1 },
	};

	return function < capture->nr_functions ? &capture->functions[function] : &no_frames;
}

static int compare_texts(struct capture_text a, struct capture_text b)
{
	const size_t common = a.len < b.len ? a.len : b.len;

	return (common ? memcmp(a.data, b.data, common) : 0) ?: compare(a.len, b.len);
}

int compare_functions(const struct capture *capture, uint32_t left, uint32_t right)
{
	const struct capture_function *a = call_function(capture, left);
	const struct capture_function *b = call_function(capture, right);
	const int order = compare_texts(a->label, b->label) ?: compare_texts(a->path, b->path);

	return order ?: compare(left, right);
}

uint32_t *merge_keys(const struct capture *capture, enum call_merge merge)
{
	uint32_t *keys = xreallocarray(NULL, nr_call_functions(capture), sizeof(*keys));
	uint32_t *firsts = NULL, nr_firsts = 0;
	struct string_table labels = {};

	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		const struct capture_text label = call_function(capture, i)->label;
		const uint32_t id =
			merge == MERGE_BY_LABEL ? intern_string(&labels, label.data, label.len) : i;

		if (id == nr_firsts)
			array_append(firsts, nr_firsts, i);
		keys[i] = firsts[id];
	}
	string_table_free(&labels);
	free(firsts);
	return keys;
}

static uint32_t add_branch(struct tree *tree, uint32_t parent, uint32_t function,
			   struct amount amount)
{
	struct branch *branch = pair_item(&tree->keys, tree->branches, parent, function);

	branch->call.function = function;
	branch->call.total += amount.weight;
	branch->call.samples += amount.samples;
	return branch - tree->branches;
}

/* What passes through each of the capture's nodes; for the root, what ends there. */
static struct amount *node_totals(const struct profile *profile, uint32_t event)
{
	const struct pair_table *nodes = &profile->capture.nodes;
	const struct sums *samples = &profile->samples;
	struct amount *totals = xzalloc(nodes->count * sizeof(*totals));

	for (uint32_t i = 0; i < samples->keys.count; i++) {
		if (samples->keys.pairs[i].first == event)
			totals[samples->keys.pairs[i].second] = samples->amounts[i];
	}
	for (uint32_t node = nodes->count - 1; node != CAPTURE_ROOT; node--) {
		const uint32_t parent = nodes->pairs[node].first;

		if (parent == CAPTURE_ROOT)
			continue;
		totals[parent].samples += totals[node].samples;
		totals[parent].weight += totals[node].weight;
	}
	return totals;
}

static void grow(struct tree *tree, const struct amount *totals, const struct amount *others,
		 const uint32_t *keys)
{
	const struct capture *capture = tree->capture;
	uint32_t *branch_of = xzalloc(capture->nodes.count * sizeof(*branch_of));

	add_branch(tree, CAPTURE_NONE, CAPTURE_NONE, (struct amount){});
	for (uint32_t node = CAPTURE_ROOT + 1; node < capture->nodes.count; node++) {
		const struct pair pair = capture->nodes.pairs[node];

		if (totals[node].samples || others[node].samples)
			branch_of[node] = add_branch(tree, branch_of[pair.first],
						     keys[capture->frames[pair.second].function],
						     totals[node]);
	}
	if (totals[CAPTURE_ROOT].samples || others[CAPTURE_ROOT].samples)
		add_branch(tree, 0, keys[capture->nr_functions], totals[CAPTURE_ROOT]);
	free(branch_of);
}

static void measure(struct tree *tree)
{
	for (uint32_t i = tree->keys.count - 1; i; i--) {
		struct branch *parent = &tree->branches[tree->keys.pairs[i].first];
		struct branch *branch = &tree->branches[i];

		/* Its children have all been taken off already. */
		branch->call.self += branch->call.total;
		parent->call.self -= branch->call.total;
		parent->size += ++branch->size;
	}
}

static int by_parent_and_label(const void *left, const void *right, void *context)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct tree *tree = context;

	if (tree->keys.pairs[a].first != tree->keys.pairs[b].first)
		return compare(tree->keys.pairs[a].first, tree->keys.pairs[b].first);
	return compare_functions(tree->capture, tree->branches[a].call.function,
				 tree->branches[b].call.function);
}

static struct call *list(struct tree *tree, uint32_t count)
{
	struct call *calls = xreallocarray(NULL, count, sizeof(*calls));
	uint32_t *order = xreallocarray(NULL, count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), by_parent_and_label, tree);

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t parent_index = tree->keys.pairs[order[i]].first;
		struct branch *parent = &tree->branches[parent_index];
		struct branch *branch = &tree->branches[order[i]];

		branch->call.depth = parent_index ? parent->call.depth + 1 : 0;
		calls[parent->next_position] = branch->call;
		branch->next_position = parent->next_position + 1;
		parent->next_position += branch->size;
	}
	free(order);
	return calls;
}

struct call *calls_of_event(const struct profile *profile, uint32_t event, uint32_t other,
			    enum call_merge merge, uint32_t *count)
{
	struct tree tree = { .capture = &profile->capture };
	struct amount *totals = node_totals(profile, event);
	struct amount *others = other == CAPTURE_NONE ? NULL : node_totals(profile, other);
	uint32_t *keys = merge_keys(tree.capture, merge);
	struct call *calls;

	grow(&tree, totals, others ?: totals, keys);
	free(keys);
	free(totals);
	free(others);

	measure(&tree);
	*count = tree.keys.count - 1;
	calls = list(&tree, *count);
	pair_table_free(&tree.keys);
	free(tree.branches);
	return calls;
}

static int hottest_first(const void *left, const void *right, void *capture)
{
	const struct method *a = left, *b = right;
	const int order = compare(b->self, a->self) ?: compare(b->total, a->total);

	return order ?: compare_functions(capture, a->function, b->function);
}

static int by_total(const void *left, const void *right, void *capture)
{
	const struct method *a = left, *b = right;

	return compare(b->total, a->total) ?: hottest_first(a, b, capture);
}

void methods_sort_by_total(const struct capture *capture, struct method *methods, uint32_t count)
{
	qsort_r(methods, count, sizeof(*methods), by_total, (void *)capture);
}

struct method *methods_of_event(const struct profile *profile, uint32_t event, uint32_t *count)
{
	const struct capture *capture = &profile->capture;
	const uint32_t nr_functions = nr_call_functions(capture);
	struct method *methods = xzalloc(nr_functions * sizeof(*methods));
	const struct tour tour = tour_of(profile, event);
	struct nesting nesting = {};

	for_each_stop(stop, &tour) {
		methods[stop->function].self += stop->self;
		if (nesting_enter(&nesting, stop, stop->function))
			methods[stop->function].total += stop->total;
	}
	nesting_free(&nesting);
	methods[capture->nr_functions].self = tour.frameless;
	methods[capture->nr_functions].total = tour.frameless;
	if (capture->has_native)
		sites_find(capture, &tour, methods);
	free(tour.stops);

	*count = 0;
	for (uint32_t i = 0; i < nr_functions; i++) {
		methods[i].function = i;
		if (methods[i].total)
			methods[(*count)++] = methods[i];
	}
	qsort_r(methods, *count, sizeof(*methods), hottest_first, (void *)capture);
	return methods;
}
