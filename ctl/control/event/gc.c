// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event gc. */
#include "base/arch.h"
#include "control/event/probe.h"
#include "control/event/watch.h"
#include "lib/obstacles.h"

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

static int probe_stores(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites = sites_of(recorder, &image, RPROF_SITES_PAUSES, "");

	if (!sites->count)
		return fail(err, "%s: %s", recorder->event->spec, sites->why ?: NO_PAUSES);
	for (const struct rprof_site *site = sites->list; site < sites->list + sites->count;
	     site++) {
		const struct source store = {
			.type = RPROF_SOURCE_GC_STORE,
			.slot = slot_of(recorder),
			.extra_type = RPROF_ATTR_POINT,
			.extra = &site->point,
			.extra_size = sizeof(site->point),
		};

		if (probe_arm(recorder, &image, site, store, err))
			return -1;
	}
	return 0;
}

static int watch_flags(struct recorder *recorder, const struct member *member, struct visit *visit,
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
	.missed = "pauses were not timed, as their end was not seen",
	EVENT_FIELDS(fields),
	.arm = RPROF_HAS_WATCHPOINTS ? watch_try : NULL,
	.tend = RPROF_HAS_WATCHPOINTS ? watch_flags : NULL,
	.arm_ruby = RPROF_HAS_WATCHPOINTS ? NULL : probe_stores,
};
