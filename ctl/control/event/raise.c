// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event raise. */
#include "control/collect/collector.h"
#include "control/event/probe.h"
#include "inspect/arch/site.h"
#include "inspect/code/raise.h"

#define NO_POINT "this build offers no place to see every exception"
#define UNSEEN "SystemStackError and NoMemoryError are not seen, as Ruby raises them in another way"
#define REMEDY "for most of them, use -e uprobe:rb_exc_raise -e uprobe:rb_make_exception"

static const struct filter_field fields[] = {
	{ .name = "class" },
	{ .name = "message" },
	{ .name = "exception", .hidden = true },
};

static uint64_t point_of(struct binary *binary)
{
	const uint64_t entry = binary->raise_point ? 0 : raise_point(binary->file);

	if (entry)
		binary->raise_point = site_of_entry(binary->file, entry, true);
	return binary->raise_point;
}

/* It holds for every session, so it is for the capture's reports, and no news for status. */
static int arm(struct recorder *recorder, struct error *err)
{
	capture_notice(recorder->collector->writer, recorder->event->index, now_ns(), UNSEEN);
	return 0;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct source probe = { RPROF_SOURCE_RAISE, .address = point_of(ruby->binary) };
	const struct image image = ruby_image(ruby);

	if (!probe.address)
		return fail(err, "raise: " NO_POINT "; " REMEDY);
	return probe_arm(recorder, &image, probe, err);
}

static const char *support(const struct ruby *ruby)
{
	return point_of(ruby->binary) ? "works" : "no: " NO_POINT "; " REMEDY;
}

const struct event_type raise_event = {
	.name = "raise",
	.untimed = "an exception has no length; put --slower-than after the -e that it is for",
	EVENT_FIELDS(fields),
	.arm = arm,
	.arm_ruby = arm_ruby,
	.support = support,
};
