// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A diff as a tree of calls: a red and blue flame graph, or folded stacks with two counts. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/diff/diff.h"
#include "report/export/export.h"
#include "report/export/flame.h"

/* A change below this share of the larger side gets no colour. */
#define LEAST_CHANGE 0.02

/* Each stack is as wide as on the side where it is wider, so that what is gone still shows. */
struct tree {
	const struct diff *diff;
	struct call *sides[NR_SIDES]; /* the same calls, with the weights of each */
	struct call *calls; /* with their widths */
	uint32_t count;
	uint64_t width;
};

static struct change self_of(const struct tree *tree, size_t i)
{
	return diff_change(tree->diff, tree->sides[BEFORE][i].self, tree->sides[AFTER][i].self);
}

static void measure(struct tree *tree)
{
	/* Of the calls of each depth that wait for their caller. */
	uint64_t *widths = xzalloc((CAPTURE_MAX_DEPTH + 1) * sizeof(*widths));

	for (uint32_t i = tree->count; i--;) {
		const struct change self = self_of(tree, i);
		struct call *call = &tree->calls[i];

		*call = tree->sides[AFTER][i];
		call->self = round_weight(ceil(fmax(self.weights[BEFORE], self.weights[AFTER])));
		call->total = call->self;
		add_saturating(&call->total, widths[call->depth + 1]);
		widths[call->depth + 1] = 0;
		add_saturating(&widths[call->depth], call->total);
	}
	tree->width = widths[0];
	free(widths);
}

static void tree_make(struct tree *tree, const struct diff *diff)
{
	tree->diff = diff;
	for (enum side side = BEFORE; side < NR_SIDES; side++)
		tree->sides[side] = calls_of_event(diff->profile, diff->events[side],
						   diff->events[!side], MERGE_BY_LABEL,
						   &tree->count);
	tree->calls = xreallocarray(NULL, tree->count, sizeof(*tree->calls));
	measure(tree);
}

static void tree_free(struct tree *tree)
{
	free(tree->calls);
	free(tree->sides[BEFORE]);
	free(tree->sides[AFTER]);
}

static struct change total_of(const struct tree *tree, const struct call *call)
{
	if (!call)
		return diff_total(tree->diff);
	return diff_change(tree->diff, tree->sides[BEFORE][call - tree->calls].total,
			   tree->sides[AFTER][call - tree->calls].total);
}

static void paint(const struct flame *flame, const struct call *call)
{
	const struct change total = total_of(flame->context, call);
	const double share =
		change_of(total) / (fmax(total.weights[BEFORE], total.weights[AFTER]) ?: 1);

	if (fabs(share) < LEAST_CHANGE)
		fputs("same", flame->out);
	else
		fprintf(flame->out, "%s%d", share > 0 ? "more" : "less",
			(int)ceil(fabs(share) * FLAME_STEPS));
}

static void describe(const struct flame *flame, const struct call *call)
{
	const struct tree *tree = flame->context;
	char *text = describe_change(tree->diff, total_of(tree, call));

	flame_text(flame->out, text);
	free(text);
}

static void write_sides(const struct flame *flame, const struct call *call)
{
	const struct change total = total_of(flame->context, call);

	fprintf(flame->out, " data-before=\"%.10g\" data-after=\"%.10g\"", total.weights[BEFORE],
		total.weights[AFTER]);
}

void diff_svg(const struct diff *diff)
{
	static const struct flame_key legend[] = {
		{ "less3", "less" }, { "same", "same" }, { "more3", "more" }, {}
	};
	char *names = xasprintf("%s -> %s", diff->names[BEFORE], diff->names[AFTER]);
	struct tree tree;

	tree_make(&tree, diff);
	flame_write(&(struct flame){
		.out = diff->out,
		.profile = diff->profile,
		.title = names,
		.totals = describe_diff(diff),
		.loss = describe_diff_loss(diff),
		.legend = legend,
		.calls = tree.calls,
		.nr_calls = tree.count,
		.weight = tree.width,
		.paint = paint,
		.describe = describe,
		.sides = write_sides,
		.context = &tree,
	});
	tree_free(&tree);
	free(names);
}

static void write_counts(FILE *out, const struct call *call, const void *context)
{
	const struct tree *tree = context;
	const struct change self = self_of(tree, call - tree->calls);

	fprintf(out, "%" PRIu64 " %" PRIu64, round_weight(self.weights[BEFORE]),
		round_weight(self.weights[AFTER]));
}

void diff_folded(const struct diff *diff)
{
	char *loss = describe_diff_loss(diff);
	struct tree tree;

	if (loss)
		say("%s", loss);
	free(loss);
	tree_make(&tree, diff);
	fold_calls(diff->out, &diff->profile->capture, tree.calls, tree.count, write_counts, &tree);
	tree_free(&tree);
}
