// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Folds the interpreter's plumbing. A stripped Ruby has no names to go by, so a native frame is
 * judged by its part and by what lies inside it. Each node is rewritten once for each zone.
 */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/profile.h"

/* Where a frame lies. A walk outwards meets these in turn, and may skip any. */
enum zone {
	ZONE_PROBE, /* among the VM's frames in which one of our probes stands */
	ZONE_WORK, /* inside the innermost Ruby frame, or in a stack that has none */
	ZONE_CALLS, /* on the way to a Ruby frame */
	NR_ZONES
};

struct folded_node {
	uint32_t in[NR_ZONES]; /* the new node plus one, or 0 */
};

struct step {
	uint32_t node;
	enum zone zone;
};

/* Cohorts of --live have the type of alloc. */
static bool is_probe_in_vm(const struct capture_event *event)
{
	return capture_event_is(event, "alloc") || capture_event_is(event, "raise") ||
	       capture_event_is(event, "gc") || capture_event_is(event, "method");
}

/* The zone of a frame of @function, when the frame inside it lies in @inner. */
static enum zone zone_of(const struct capture_function *function, enum zone inner)
{
	if (capture_is_ruby_level(function))
		return ZONE_CALLS;
	if (inner == ZONE_PROBE && function->kind == CAPTURE_NATIVE &&
	    function->part == CAPTURE_PART_OTHER)
		return ZONE_WORK;
	return inner;
}

/* @outermost: no frame outside this one is shown. */
static bool is_plumbing(const struct capture_function *function, enum zone zone, bool outermost)
{
	if (function->kind != CAPTURE_NATIVE)
		return false;
	if (function->part == CAPTURE_PART_OTHER)
		return zone == ZONE_CALLS && outermost; /* the start of a process or thread */
	return function->part == CAPTURE_PART_INTERPRETER || zone != ZONE_WORK;
}

static uint32_t add_step(struct profile *profile, uint32_t outer, struct step step)
{
	struct capture *capture = &profile->capture;
	const uint32_t frame = capture->nodes.pairs[step.node].second;
	const uint32_t function = capture->frames[frame].function;

	/* A report must show why its stacks were selected. */
	if (is_plumbing(&capture->functions[function], step.zone, outer == CAPTURE_ROOT) &&
	    !focuses_on(profile, function))
		return outer;
	return intern_pair(&capture->nodes, outer, frame);
}

uint32_t plumbing_fold(struct profile *profile, const struct capture_entry *entry)
{
	static struct step path[CAPTURE_MAX_DEPTH];
	const struct capture *capture = &profile->capture;
	struct plumbing *plumbing = &profile->plumbing;
	enum zone zone = is_probe_in_vm(&capture->events[entry->event]) ? ZONE_PROBE : ZONE_WORK;
	uint32_t count = 0, folded = CAPTURE_ROOT;

	while (plumbing->nr_nodes <= entry->node)
		array_append(plumbing->nodes, plumbing->nr_nodes, (struct folded_node){});

	/* Lists the sample's node and its callers, up to one that has been folded. */
	for (uint32_t node = entry->node; node != CAPTURE_ROOT;
	     node = capture->nodes.pairs[node].first) {
		zone = zone_of(capture_function_of(capture, capture->nodes.pairs[node].second),
			       zone);
		if (plumbing->nodes[node].in[zone]) {
			folded = plumbing->nodes[node].in[zone] - 1;
			break;
		}
		path[count++] = (struct step){ node, zone };
	}
	while (count--) {
		folded = add_step(profile, folded, path[count]);
		plumbing->nodes[path[count].node].in[path[count].zone] = folded + 1;
	}
	return folded;
}

void plumbing_free(struct plumbing *plumbing)
{
	free(plumbing->nodes);
}
