// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells a function's origin from its kind, its path and, if a report made it, its label. */
#include "report/profile/profile.h"
#include "report/profile/wall.h"
#include "report/viewer/origin.h"

const struct origin_name origin_names[NR_ORIGINS] = {
	[ORIGIN_NONE] = { "none", "Other", "grey" },
	[ORIGIN_APP] = { "app", "Application", "orange" },
	[ORIGIN_GEM] = { "gem", "Gems", "blue" },
	[ORIGIN_STDLIB] = { "stdlib", "Standard library", "lightblue" },
	[ORIGIN_C] = { "c", "C", "green" },
	[ORIGIN_KERNEL] = { "kernel", "Kernel", "purple" },
	[ORIGIN_GC] = { "gc", "GC", "magenta" },
	[ORIGIN_GVL] = { "gvl", "GVL wait", "red" },
	[ORIGIN_LOCK] = { "lock", "Lock wait", "lightred" },
	[ORIGIN_IO] = { "io", "I/O wait", "darkgrey" },
	[ORIGIN_SLEEP] = { "sleep", "Idle", "transparent" },
	[ORIGIN_BLOCKED] = { "blocked", "Blocked", "darkgrey" },
	[ORIGIN_PREEMPTED] = { "preempted", "Preempted", "brown" },
	[ORIGIN_TAG] = { "tag", "Tag", "darkgrey" },
	[ORIGIN_UNKNOWN] = { "unknown", "Unreadable", "yellow" },
};

/* What is left of @text without @prefix and @suffix; none if it lacks either. */
static struct capture_text between(struct capture_text text, const char *prefix, const char *suffix)
{
	const size_t before = strlen(prefix), after = strlen(suffix);

	if (!text.data || text.len < before + after || memcmp(text.data, prefix, before) ||
	    memcmp(text.data + text.len - after, suffix, after))
		return (struct capture_text){};
	return (struct capture_text){ text.data + before, text.len - before - after };
}

struct capture_text gem_of_function(const struct capture_function *function)
{
	if (function->kind == CAPTURE_GROUP)
		return between(function->label, "[gem ", "]");
	return function->kind == CAPTURE_RUBY ? gem_of(function->path) : (struct capture_text){};
}

static enum origin origin_of_tag(struct capture_text label)
{
	static const enum origin waits[NR_WALL_STATES] = {
		[WALL_GVL] = ORIGIN_GVL,	 [WALL_LOCK] = ORIGIN_LOCK,
		[WALL_IO] = ORIGIN_IO,		 [WALL_SLEEP] = ORIGIN_SLEEP,
		[WALL_BLOCKED] = ORIGIN_BLOCKED, [WALL_PREEMPTED] = ORIGIN_PREEMPTED,
	};

	for (enum wall_state state = 0; state < NR_WALL_STATES; state++) {
		if (waits[state] &&
		    capture_text_is(between(label, "[", "]"), wall_state_name(state)))
			return waits[state];
	}
	return ORIGIN_TAG;
}

enum origin origin_of(const struct capture_function *function)
{
	if (gem_of_function(function).data)
		return ORIGIN_GEM;

	switch (function->kind) {
	case CAPTURE_RUBY:
		return is_stdlib(function->path) ? ORIGIN_STDLIB : ORIGIN_APP;
	case CAPTURE_CFUNC:
	case CAPTURE_NATIVE:
		return ORIGIN_C;
	case CAPTURE_KERNEL:
		return ORIGIN_KERNEL;
	case CAPTURE_GC:
		return ORIGIN_GC;
	case CAPTURE_GROUP:
		return origin_of_tag(function->label);
	default:
		return capture_text_is(function->label, NO_FRAMES) ? ORIGIN_NONE : ORIGIN_UNKNOWN;
	}
}
