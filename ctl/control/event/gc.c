// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event gc. */
#include "control/event/watch.h"

static const struct filter_field fields[] = {
	{ .name = "cycle" },
	{ .name = "phase" },
	{ .name = "major" },
	{ .name = "reason" },
};

/* The number of gc events before this one. */
static uint32_t slot_of(const struct recorder *recorder)
{
	const struct event *events = recorder->rig->config->events;
	uint32_t slot = 0;

	for (uint32_t i = 0; i < recorder->event->index; i++)
		slot += events[i].type == &gc_event;
	return slot;
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	const struct source watch = {
		.type = RPROF_SOURCE_GC,
		.address = member->ruby.vm.gc_flags,
		.slot = slot_of(recorder),
	};

	if (watch_arm(recorder, member, watch, err))
		return -1;
	if (!visit->count)
		visit->next_ns = now_ns() + WATCH_AGAIN_NS;
	return 0;
}

const struct event_type gc_event = {
	.name = "gc",
	.lasts = true,
	.watches = true,
	EVENT_FIELDS(fields),
	.arm = watch_try,
	.tend = tend,
};
