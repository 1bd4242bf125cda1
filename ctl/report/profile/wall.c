// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells a wall sample's state from its fields and its innermost frames. */
#include "report/profile/wall.h"

/* Frames of other kinds, from --native, may lie inside the GC's. */
static bool is_in_gc(const struct capture *capture, uint32_t node)
{
	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first) {
		const enum capture_kind kind =
			capture_function_of(capture, capture->nodes.pairs[node].second)->kind;

		if (kind == CAPTURE_GC || kind == CAPTURE_RUBY || kind == CAPTURE_CFUNC)
			return kind == CAPTURE_GC;
	}
	return false;
}

enum wall_state wall_state(const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_value state = entry_field(&profile->capture, entry, "state");
	struct capture_value wait;

	if (state.kind == CAPTURE_NIL || capture_value_is(&state, "running"))
		return is_in_gc(&profile->capture, entry->node) ? WALL_GC : WALL_CPU;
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
