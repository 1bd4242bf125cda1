// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event alloc. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/arch.h"
#include "control/event/probe.h"
#include "control/link/trial.h"
#include "lib/obstacles.h"

/* Leaves room, within 5%, for a server that allocates three times as fast as the graphql gem. */
#define DEFAULT_PERIOD 512

#define EVERY_OBJECT "so every object takes a trap and the target runs slower"

/* In the order of module/alloc/alloc.c. */
static const struct filter_field fields[] = {
	{ .name = "address" },
	{ .name = "class" },
	{ .name = "bytes" },
	{ .name = "generation" },
};

struct state {
	struct rprof_alloc_config config;
	int percent_told;
};

/*
 * A session that will be renewed leaves a register for its successor, which runs beside it. The two
 * share the registers of gc and method:, but not those of alloc.
 */
static uint32_t registers_for(const struct config *config, const struct sites *sites)
{
	uint32_t taken = RPROF_MAX_AIMS + 1;

	for (uint32_t i = 0; i < config->nr_events; i++)
		taken += config->events[i].type->watches;
	if (sites->found.allocator.nr_pools <= 1 ||
	    (config->max_growth && taken > RPROF_MAX_WATCHES))
		return 1;
	return RPROF_MAX_AIMS;
}

/* The first Ruby says how many watchpoints are worth taking. Any number is right for the others. */
static int start(struct recorder *recorder, const struct sites *sites, struct error *err)
{
	struct rprof_alloc_config config = { .period = recorder->event->period ?: DEFAULT_PERIOD };
	struct state *state;
	int ret;

	if (config.period >= RPROF_MIN_WATCHED_PERIOD && trial_watchpoints_are_dead())
		recorder_notice(recorder, "%s, " EVERY_OBJECT,
				RPROF_HAS_WATCHPOINTS ? "watchpoints never fire on this machine" :
							NO_WATCHPOINTS);
	else if (config.period >= RPROF_MIN_WATCHED_PERIOD)
		config.watchpoints = registers_for(recorder->rig->config, sites);
	ret = probe_prepare(recorder, RPROF_SOURCE_ALLOC, config);
	if (ret == -ENOSPC && config.watchpoints && recorder->rig->beside)
		return fail(err, "%s: no debug register is free", recorder->event->spec);
	if (ret == -ENOSPC && config.watchpoints) {
		config.watchpoints = 0;
		ret = probe_prepare(recorder, RPROF_SOURCE_ALLOC, config);
		recorder_notice(recorder, "no debug register is free, " EVERY_OBJECT
					  "; stop another session or a debugger");
	}
	if (ret)
		return fail(err, "%s: the module cannot arm it: %s; try again",
			    recorder->event->spec, recorder_why(recorder, ret));

	state = xzalloc(sizeof(*state));
	state->config = config;
	state->percent_told = -1;
	recorder->state = state;
	return 0;
}

static int arm_points(struct recorder *recorder, const struct image *image,
		      const struct sites *sites, enum rprof_point_kind kind, struct error *err)
{
	const struct state *state = recorder->state;
	const bool last_kind = kind ==
			       (state->config.watchpoints ? RPROF_POINT_REFILL : RPROF_POINT_BIRTH);
	unsigned int left = sites->found.found[kind];

	for (size_t i = 0; i < sites->count; i++) {
		const struct rprof_site *site = &sites->list[i];
		const struct rprof_alloc_probe probe = { site->point, sites->found.allocator,
							 last_kind && left == 1 };
		const struct source source = {
			.type = RPROF_SOURCE_ALLOC_POINT,
			.extra_type = RPROF_ATTR_ALLOC_PROBE,
			.extra = &probe,
			.extra_size = sizeof(probe),
		};

		if (site->point.kind != kind)
			continue;
		if (probe_arm(recorder, image, site, source, err))
			return -1;
		left--;
	}
	return 0;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites = sites_of(recorder, &image, RPROF_SITES_ALLOC, "");
	const bool tracks = event_of_type(recorder->rig->config, &free_event);
	const struct state *state;

	if (!sites->found.found[RPROF_POINT_REFILL])
		return fail(err, "%s: %s; to see what fills its heap, use: rprofctl heap summary",
			    recorder->event->spec, sites->why ?: UNKNOWN_ALLOCATOR);
	if (!recorder->state && start(recorder, sites, err))
		return -1;
	state = recorder->state;
	if (!RPROF_HAS_WATCHPOINTS && !sites->found.found[RPROF_POINT_BIRTH])
		return fail(err, "%s: " UNKNOWN_ALLOCATOR, recorder->event->spec);
	if (!state->config.watchpoints && !sites->found.found[RPROF_POINT_BIRTH])
		return fail(
			err,
			"%s: this build has no place to see every object; use -c %d or more, with a debug register that is free and works",
			recorder->event->spec, RPROF_MIN_WATCHED_PERIOD);

	/* Whatever can become of an object is probed before any is recorded. */
	if (((tracks || !state->config.watchpoints) &&
	     arm_points(recorder, &image, sites, RPROF_POINT_MOVE, err)) ||
	    (tracks && arm_points(recorder, &image, sites, RPROF_POINT_SWEPT, err)) ||
	    arm_points(recorder, &image, sites, RPROF_POINT_REFILL, err))
		return -1;
	return state->config.watchpoints ?
		       0 :
		       arm_points(recorder, &image, sites, RPROF_POINT_BIRTH, err);
}

/*
 * No weight is scaled to fit the VM's count. When sampling, both numbers leave out the objects that
 * a process makes after its last refill.
 */
static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	const unsigned long long seen = recorder->losses.seen, expected = recorder->losses.expected;
	/* Rounded down, so that 100% means all. */
	const double percent = expected ? floor(1000.0 * seen / expected) / 10 : 0;
	struct state *state = recorder->state;
	char *text;

	if (!state)
		return;
	if (last && expected) {
		recorder_notice(recorder,
				"saw %llu of the %llu objects that the VM counted (%.1f%%)%s", seen,
				expected, percent,
				state->config.period > 1 ? ", by the weights of its samples" : "");
	} else if (last && seen) {
		recorder_notice(
			recorder,
			"the VM's own count did not move or cannot be read, so the share that was seen is not known");
	} else if (expected && !recorder->rig->config->stream &&
		   state->percent_told != (int)percent) {
		/* For a dump in mid-session. */
		state->percent_told = percent;
		text = xasprintf("so far, saw %d%% of the objects that the VM counted",
				 state->percent_told);
		feed_notice(&recorder->rig->feed, recorder->event->index, time_ns, text);
		free(text);
	}
}

const struct event_type alloc_event = {
	.name = "alloc",
	.treatment = RPROF_TREAT_ALLOC,
	.untimed = "an allocation has no length; put --slower-than after the -e that it is for",
	.serial = RPROF_ID_FIELD,
	.missed = "objects were not recorded, for want of memory or of a readable page",
	EVENT_FIELDS(fields),
	.arm_ruby = arm_ruby,
	.settle = settle,
};
