// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event alloc. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "control/event/alloc.h"
#include "control/event/probe.h"
#include "control/link/trial.h"

/* Leaves room, within 5%, for a server that allocates three times as fast as the graphql gem. */
#define DEFAULT_PERIOD 512

#define EVERY_OBJECT "so every object takes a trap and the target runs slower"
#define UNKNOWN_CODE "this build's allocator is not compiled in a form that rprof knows"

/* In the order of module/alloc/alloc.c. */
static const struct filter_field fields[] = {
	{ .name = "address" },
	{ .name = "class" },
	{ .name = "bytes" },
	{ .name = "generation" },
};

struct state {
	struct rprof_alloc_config config;
	struct fates *fates; /* NULL without -e free */
	int percent_told;
};

const char *alloc_obstacle(const struct allocator *allocator)
{
	return allocator->points.found[RPROF_POINT_REFILL] ? NULL : UNKNOWN_CODE;
}

static int arm_config(struct recorder *recorder, const struct rprof_alloc_config *config)
{
	return recorder_arm(recorder, &(struct source){
					      .type = RPROF_SOURCE_ALLOC,
					      .extra_type = RPROF_ATTR_ALLOC,
					      .extra = config,
					      .extra_size = sizeof(*config),
				      });
}

/* A session that will be renewed leaves a register for its successor, which runs beside it. */
static uint32_t registers_for(const struct config *config, const struct allocator *allocator)
{
	uint32_t taken = RPROF_MAX_AIMS + 1;

	for (uint32_t i = 0; i < config->nr_events; i++)
		taken += config->events[i].type->watches;
	if (allocator->layout.nr_pools <= 1 || (config->max_growth && taken > RPROF_MAX_WATCHES))
		return 1;
	return RPROF_MAX_AIMS;
}

/* The first Ruby says how many watchpoints are worth taking. Any number is right for the others. */
static int start(struct recorder *recorder, const struct allocator *allocator, struct error *err)
{
	struct collector *collector = recorder->collector;
	const struct event *deaths = event_of_type(collector->targets->config, &free_event);
	struct rprof_alloc_config config = {
		.period = recorder->event->period ?: DEFAULT_PERIOD,
		.tracks = !!deaths,
		.free_event = deaths ? deaths->index : 0,
	};
	struct state *state;
	int ret;

	if (config.period >= RPROF_MIN_WATCHED_PERIOD && trial_watchpoints_are_dead())
		recorder_notice(recorder, "watchpoints never fire on this machine, " EVERY_OBJECT);
	else if (config.period >= RPROF_MIN_WATCHED_PERIOD)
		config.watchpoints = registers_for(collector->targets->config, allocator);
	ret = arm_config(recorder, &config);
	if (ret == -ENOSPC && config.watchpoints && collector->targets->beside)
		return fail(err, "%s: no debug register is free", recorder->event->spec);
	if (ret == -ENOSPC && config.watchpoints) {
		config.watchpoints = 0;
		ret = arm_config(recorder, &config);
		recorder_notice(recorder, "no debug register is free, " EVERY_OBJECT
					  "; stop another session or a debugger");
	}
	if (ret)
		return fail(err, "%s: the module cannot arm it: %s; try again",
			    recorder->event->spec, link_why(recorder->link, ret));

	state = xzalloc(sizeof(*state));
	state->config = config;
	state->percent_told = -1;
	if (deaths)
		state->fates = fates_new(&collector->recorders[deaths->index]);
	recorder->state = state;
	return 0;
}

static int arm_points(struct recorder *recorder, const struct ruby *ruby,
		      enum rprof_point_kind kind, struct error *err)
{
	const struct state *state = recorder->state;
	const bool last_kind = kind ==
			       (state->config.watchpoints ? RPROF_POINT_REFILL : RPROF_POINT_BIRTH);
	const struct allocator *allocator = allocator_of(ruby->binary);
	const struct image image = ruby_image(ruby);
	unsigned int left = allocator->points.found[kind];

	for (size_t i = 0; i < allocator->points.count; i++) {
		const struct alloc_point *point = &allocator->points.list[i];
		const struct rprof_alloc_probe probe = { point->what, allocator->layout,
							 last_kind && left == 1 };
		const struct source source = {
			.type = RPROF_SOURCE_ALLOC_POINT,
			.address = point->address,
			.extra_type = RPROF_ATTR_ALLOC_PROBE,
			.extra = &probe,
			.extra_size = sizeof(probe),
		};

		if (point->what.kind != kind)
			continue;
		if (probe_arm(recorder, &image, source, err))
			return -1;
		left--;
	}
	return 0;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct allocator *allocator = allocator_of(ruby->binary);
	const struct state *state;

	if (alloc_obstacle(allocator))
		return fail(err, "%s: %s; to see what fills its heap, use: rprofctl heap summary",
			    recorder->event->spec, alloc_obstacle(allocator));
	if (!recorder->state && start(recorder, allocator, err))
		return -1;
	state = recorder->state;
	if (!state->config.watchpoints && !allocator->points.found[RPROF_POINT_BIRTH])
		return fail(
			err,
			"%s: this build has no place to see every object; use -c %d or more, with a debug register that is free and works",
			recorder->event->spec, RPROF_MIN_WATCHED_PERIOD);

	/* Whatever can become of an object is probed before any is recorded. */
	if (arm_points(recorder, ruby, RPROF_POINT_MOVE, err) ||
	    (state->fates && arm_points(recorder, ruby, RPROF_POINT_SWEPT, err)) ||
	    arm_points(recorder, ruby, RPROF_POINT_REFILL, err))
		return -1;
	return state->config.watchpoints ? 0 : arm_points(recorder, ruby, RPROF_POINT_BIRTH, err);
}

static uint64_t next_id(const struct collector *collector)
{
	uint64_t id = 1;

	for (uint32_t i = 0; i < collector->targets->config->nr_events; i++)
		if (collector->recorders[i].event->type == &alloc_event)
			id += collector->recorders[i].records;
	return id;
}

static void take(struct recorder *recorder, struct note *note)
{
	const struct state *state = recorder->state;

	if (!note->bare) {
		note->serial = next_id(recorder->collector);
		recorder_write(recorder, note, note->time_ns, note->weight);
	}
	if (state->fates)
		fates_take(state->fates, note);
}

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
	} else if (expected && !recorder->collector->targets->config->stream &&
		   state->percent_told != (int)percent) {
		/* For a dump in mid-session. */
		state->percent_told = percent;
		text = xasprintf("so far, saw %d%% of the objects that the VM counted",
				 state->percent_told);
		capture_notice(recorder->collector->writer, recorder->event->index, time_ns, text);
		free(text);
	}
}

static void release(struct recorder *recorder)
{
	struct state *state = recorder->state;

	fates_free(state->fates);
	free(state);
}

static const char *support(const struct ruby *ruby)
{
	const struct allocator *allocator = allocator_of(ruby->binary);

	if (alloc_obstacle(allocator))
		return "no: " UNKNOWN_CODE;
	if (!allocator->points.found[RPROF_POINT_BIRTH])
		return "works, but only sampled: this build has no place to see every object";
	if (allocator->points.unprobed)
		return "works, but a small -c misses some kinds of object in this build";
	if (!allocator_counts(allocator, ruby))
		return "works, but this build hides the VM's own count, so the share seen is not known";
	return "works";
}

const struct event_type alloc_event = {
	.name = "alloc",
	.untimed = "an allocation has no length; put --slower-than after the -e that it is for",
	.serial = ID_FIELD,
	.missed = "objects were not recorded, for want of memory or of a readable page",
	EVENT_FIELDS(fields),
	.arm_ruby = arm_ruby,
	.take = take,
	.takes_points = true,
	.settle = settle,
	.release = release,
	.support = support,
};
