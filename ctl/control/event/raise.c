// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event raise. */
#include "control/event/probe.h"
#include "lib/obstacles.h"

#define UNSEEN "SystemStackError and NoMemoryError are not seen, as Ruby raises them in another way"

static const struct filter_field fields[] = {
	{ .name = "class" },
	{ .name = "message" },
	{ .name = "exception", .hidden = true },
};

/* It holds for every session, so it is for the capture's reports, and no news for status. */
static int arm(struct recorder *recorder, struct error *err)
{
	feed_notice(&recorder->rig->feed, recorder->event->index, now_ns(), UNSEEN);
	return 0;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites = sites_of(recorder, &image, RPROF_SITES_RAISE, "");

	if (!sites->count)
		return fail(err, "raise: %s", sites->why ?: NO_RAISE_POINT);
	return probe_arm(recorder, &image, sites->list,
			 (struct source){ .type = RPROF_SOURCE_RAISE }, err);
}

const struct event_type raise_event = {
	.name = "raise",
	.untimed = "an exception has no length; put --slower-than after the -e that it is for",
	EVENT_FIELDS(fields),
	.arm = arm,
	.arm_ruby = arm_ruby,
};
