// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds a call tree. A parent's number is below its children's, so no step needs recursion. */
#include <stdlib.h>

#include "report/calls.h"
#include "util/array.h"

struct branch {
	struct call call;
	uint32_t size; /* the calls in its subtree, itself too */
	uint32_t next_position; /* in the list, of its next child */
};

struct tree {
	const struct capture *capture;
	struct pair_table keys; /* (parent, what merges); 0 is the root, which is not listed */
	struct branch *branches;
	uint32_t count;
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

/* A number for each function, equal for those that merge. */
static uint32_t *merge_keys(const struct capture *capture, enum call_merge merge)
{
	uint32_t *keys = xreallocarray(NULL, nr_call_functions(capture), sizeof(*keys));
	struct string_table labels = {};

	for (uint32_t i = 0; i < nr_call_functions(capture); i++) {
		const struct capture_text label = call_function(capture, i)->label;

		keys[i] = merge == MERGE_BY_LABEL ? intern_string(&labels, label.data, label.len) :
						    i;
	}
	string_table_free(&labels);
	return keys;
}

static uint32_t branch_for(struct tree *tree, uint32_t parent, uint32_t key, uint32_t function)
{
	const uint32_t index = intern_pair(&tree->keys, parent, key);
	const struct branch branch = { .call.function = function };

	if (index == tree->count)
		array_append(tree->branches, tree->count, branch);
	return index;
}

/* The samples of @event that pass through each of the capture's nodes. */
static uint64_t *node_totals(const struct profile *profile, uint32_t event)
{
	const struct pair_table *nodes = &profile->capture.nodes;
	const struct tally *samples = &profile->samples;
	uint64_t *totals = xzalloc(nodes->count * sizeof(*totals));

	for (uint32_t i = 0; i < samples->keys.count; i++) {
		if (samples->keys.pairs[i].first == event)
			totals[samples->keys.pairs[i].second] = samples->counts[i];
	}
	for (uint32_t node = nodes->count - 1; node != CAPTURE_ROOT; node--)
		totals[nodes->pairs[node].first] += totals[node];
	return totals;
}

static void grow(struct tree *tree, const uint64_t *totals, const uint32_t *keys)
{
	const struct capture *capture = tree->capture;
	const uint32_t no_frames = capture->nr_functions;
	uint32_t *branch_of = xzalloc(capture->nodes.count * sizeof(*branch_of));
	uint64_t frameless = totals[CAPTURE_ROOT];

	branch_for(tree, CAPTURE_NONE, CAPTURE_NONE, CAPTURE_NONE);
	for (uint32_t node = CAPTURE_ROOT + 1; node < capture->nodes.count; node++) {
		const uint32_t parent = capture->nodes.pairs[node].first;
		const uint32_t function =
			capture->frames[capture->nodes.pairs[node].second].function;

		if (!totals[node])
			continue;
		branch_of[node] = branch_for(tree, branch_of[parent], keys[function], function);
		tree->branches[branch_of[node]].call.total += totals[node];
		if (parent == CAPTURE_ROOT)
			frameless -= totals[node];
	}
	if (frameless) {
		const uint32_t index = branch_for(tree, 0, keys[no_frames], no_frames);

		tree->branches[index].call.total += frameless;
	}
	free(branch_of);
}

static void measure(struct tree *tree)
{
	for (uint32_t i = tree->count - 1; i; i--) {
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

struct call *calls_of_event(const struct profile *profile, uint32_t event, enum call_merge merge,
			    uint32_t *count)
{
	struct tree tree = { .capture = &profile->capture };
	uint64_t *totals = node_totals(profile, event);
	uint32_t *keys = merge_keys(tree.capture, merge);
	struct call *calls;

	grow(&tree, totals, keys);
	free(keys);
	free(totals);

	measure(&tree);
	*count = tree.count - 1;
	calls = list(&tree, *count);
	pair_table_free(&tree.keys);
	free(tree.branches);
	return calls;
}
