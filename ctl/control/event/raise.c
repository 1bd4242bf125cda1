// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event raise. */
#include "control/event/probe.h"
#include "lib/obstacles.h"

static const struct filter_field fields[] = {
	{ .name = "class" },
	{ .name = "message" },
	{ .name = "exception", .hidden = true },
};

static int arm_site(const struct recorder *recorder, const struct image *image,
		    const struct rprof_site *site, struct error *err)
{
	const struct source source = {
		.type = site->point.kind == RPROF_THROW_USUAL ? RPROF_SOURCE_RAISE :
								RPROF_SOURCE_THROW,
		.extra_type = RPROF_ATTR_POINT,
		.extra = &site->point,
		.extra_size = sizeof(site->point),
	};

	return probe_arm(recorder, image, site, source, err);
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites = sites_of(recorder, &image, RPROF_SITES_RAISE, "");
	bool overflow = false, no_memory = false;

	if (!sites->count)
		return fail(err, "raise: %s", sites->why ?: NO_RAISE_POINT);
	for (const struct rprof_site *site = sites->list; site < sites->list + sites->count;
	     site++) {
		if (arm_site(recorder, &image, site, err))
			return -1;
		overflow |= site->point.kind == RPROF_THROW_OVERFLOW;
		no_memory |= site->point.kind == RPROF_THROW_NO_MEMORY;
	}
	if (!no_memory)
		recorder_notice(
			recorder,
			"%s not seen in %s, which throws in a form that rprof does not know",
			overflow ? "NoMemoryError is" : "SystemStackError and NoMemoryError are",
			image.path);
	return 0;
}

const struct event_type raise_event = {
	.name = "raise",
	.untimed = "an exception has no length; put --slower-than after the -e that it is for",
	EVENT_FIELDS(fields),
	.arm_ruby = arm_ruby,
};
