// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A diff as a tree of calls: a red and blue flame graph, or folded stacks with two counts. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/diff/diff.h"
#include "report/export/flame.h"
#include "report/export/folded.h"

/* A change below this share of the larger side gets no colour. */
#define LEAST_CHANGE 0.02

struct figures {
	struct change self;
	struct change total;
};

/* Each stack is as wide as on the side where it is wider, so that what is gone still shows. */
struct tree {
	const struct diff *diff;
	struct call *calls;
	struct figures *figures; /* of each call */
	uint32_t count;
	struct change all;
	uint64_t width;
};

/* Negative if @a comes first in a depth-first list of both trees, and 0 if they are one call. */
static int order_calls(const struct capture *capture, const struct call *a, const struct call *b)
{
	return compare(b->depth, a->depth) ?: compare_functions(capture, a->function, b->function);
}

static void take(struct tree *tree, enum side side, const struct call *call)
{
	struct figures *figures = &tree->figures[tree->count];

	tree->calls[tree->count] =
		(struct call){ .function = call->function, .depth = call->depth };
	figures->self.weights[side] = diff_scale(tree->diff, side, call->self);
	figures->total.weights[side] = diff_scale(tree->diff, side, call->total);
	if (!call->depth)
		tree->all.weights[side] += figures->total.weights[side];
}

static void measure(struct tree *tree)
{
	/* Of the calls of each depth that wait for their caller. */
	uint64_t *widths = xzalloc((CAPTURE_MAX_DEPTH + 1) * sizeof(*widths));

	for (uint32_t i = tree->count; i--;) {
		const double *self = tree->figures[i].self.weights;
		struct call *call = &tree->calls[i];

		call->self = round_weight(ceil(fmax(self[BEFORE], self[AFTER])));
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
	uint32_t nr_before, nr_after;
	struct call *before =
		calls_of_event(diff->profile, diff->events[BEFORE], MERGE_BY_LABEL, &nr_before);
	struct call *after =
		calls_of_event(diff->profile, diff->events[AFTER], MERGE_BY_LABEL, &nr_after);
	const size_t most = (size_t)nr_before + nr_after + 1;

	*tree = (struct tree){
		.diff = diff,
		.calls = xzalloc(most * sizeof(*tree->calls)),
		.figures = xzalloc(most * sizeof(*tree->figures)),
	};
	for (uint32_t b = 0, a = 0; b < nr_before || a < nr_after; tree->count++) {
		int order = a < nr_after ? 1 : -1;

		if (b < nr_before && a < nr_after)
			order = order_calls(&diff->profile->capture, &before[b], &after[a]);
		if (order <= 0)
			take(tree, BEFORE, &before[b++]);
		if (order >= 0)
			take(tree, AFTER, &after[a++]);
	}
	free(before);
	free(after);
	measure(tree);
}

static void tree_free(struct tree *tree)
{
	free(tree->calls);
	free(tree->figures);
}

static struct change total_of(const struct tree *tree, const struct call *call)
{
	return call ? tree->figures[call - tree->calls].total : tree->all;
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
		.context = &tree,
	});
	tree_free(&tree);
	free(names);
}

static void write_counts(FILE *out, const struct call *call, const void *context)
{
	const struct tree *tree = context;
	const double *self = tree->figures[call - tree->calls].self.weights;

	fprintf(out, "%" PRIu64 " %" PRIu64, round_weight(self[BEFORE]), round_weight(self[AFTER]));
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
