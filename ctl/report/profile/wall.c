// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells a wall sample's state from its fields and its innermost frames. */
#include "report/profile/profile.h"
#include "report/profile/wall.h"

/* Frames of other kinds, from --native, may lie inside the GC's. */
static bool is_in_gc(struct profile *profile, uint32_t node)
{
	const struct capture *capture = &profile->capture;

	if (!profile->nr_in_gc)
		array_append(profile->in_gc, profile->nr_in_gc, false);
	while (profile->nr_in_gc <= node) {
		const struct pair next = capture->nodes.pairs[profile->nr_in_gc];
		const enum capture_kind kind = capture_function_of(capture, next.second)->kind;
		const bool in_gc = kind == CAPTURE_GC ||
				   (kind != CAPTURE_RUBY && kind != CAPTURE_CFUNC &&
				    profile->in_gc[next.first]);

		array_append(profile->in_gc, profile->nr_in_gc, in_gc);
	}
	return profile->in_gc[node];
}

enum wall_state wall_state(struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_value state = entry_field(&profile->capture, entry, "state");
	struct capture_value wait;

	if (state.kind == CAPTURE_NIL || capture_value_is(&state, "running"))
		return is_in_gc(profile, entry->node) ? WALL_GC : WALL_CPU;
	if (capture_value_is(&state, "gvl"))
		return WALL_GVL;
	if (capture_value_is(&state, "preempted"))
		return WALL_PREEMPTED;

	wait = entry_field(&profile->capture, entry, "wait");
	if (capture_value_is(&wait, "lock"))
		return WALL_LOCK;
	if (capture_value_is(&wait, "io"))
		return WALL_IO;
	return capture_value_is(&wait, "sleep") ? WALL_SLEEP : WALL_BLOCKED;
}

const char *wall_state_name(enum wall_state state)
{
	static const char *const names[] = {
		[WALL_CPU] = "CPU",	    [WALL_GC] = "GC",
		[WALL_GVL] = "GVL",	    [WALL_LOCK] = "locks",
		[WALL_IO] = "I/O",	    [WALL_SLEEP] = "sleep",
		[WALL_BLOCKED] = "blocked", [WALL_PREEMPTED] = "preempted",
	};

	return names[state];
}
