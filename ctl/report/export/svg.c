// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The svg format: one event's flame graph, coloured by kind. */
#include <stdlib.h>

#include "report/export/export.h"
#include "report/export/flame.h"
#include "report/print/print.h"

/* Ruby frames have shades, to tell their files apart: the style sheet has a class for each. */
#define SHADES 6

static unsigned int shade_of(struct capture_text path)
{
	unsigned int hash = 0;

	for (size_t i = 0; i < path.len; i++)
		hash = hash * 37 + (uint8_t)path.data[i];
	return hash % SHADES;
}

static void paint(const struct flame *flame, const struct call *call)
{
	const struct capture_function *function;

	if (!call) {
		fputs("all", flame->out);
		return;
	}
	function = call_function(&flame->profile->capture, call->function);
	fputs(capture_kind_name(function->kind), flame->out);
	if (function->kind == CAPTURE_RUBY)
		fprintf(flame->out, " shade%u", shade_of(function->path));
}

static void describe(const struct flame *flame, const struct call *call)
{
	const struct report *report = flame->context;
	const struct capture_event *event = &flame->profile->capture.events[report->event];
	const struct event_totals *totals = &report->profile->totals[report->event];
	const uint64_t weight = call ? call->total : totals->weight;

	fprintf(flame->out, "%s, %.2f%%",
		spell_samples(call ? call->samples : totals->samples).text,
		percent(weight, totals->weight));
	if (event->unit != CAPTURE_UNIT_COUNT || totals->weight != totals->samples)
		fprintf(flame->out, ", %s", spell_weight(event, weight).text);
}

/* The kinds of frame that are drawn. @legend has room for all, and for its end. */
static void list_kinds(const struct flame *flame, struct flame_key *legend)
{
	unsigned int kinds = 0;

	for (uint32_t i = 0; i < flame->nr_calls; i++)
		kinds |= 1U
			 << call_function(&flame->profile->capture, flame->calls[i].function)->kind;
	for (enum capture_kind kind = 0; kind <= CAPTURE_GROUP; kind++) {
		if (kinds & 1U << kind)
			*legend++ = (struct flame_key){ capture_kind_name(kind),
							capture_kind_name(kind) };
	}
}

void export_svg(const struct report *report)
{
	struct flame_key legend[CAPTURE_GROUP + 2] = {};
	const struct profile *profile = report->profile;
	const bool has_event = report->event != CAPTURE_NONE;
	struct flame flame = {
		.out = report->out,
		.profile = profile,
		.title = profile->name,
		.totals = has_event ? describe_samples(profile, report->event) :
				      xstrdup("no samples"),
		.loss = has_event ? describe_loss(profile, report->event) : NULL,
		.legend = legend,
		.weight = has_event ? profile->totals[report->event].weight : 0,
		.paint = paint,
		.describe = describe,
		.context = report,
	};

	flame.calls = calls_of_event(profile, report->event, CAPTURE_NONE, MERGE_BY_FUNCTION,
				     &flame.nr_calls);
	list_kinds(&flame, legend);
	flame_write(&flame);
	free(flame.calls);
}
