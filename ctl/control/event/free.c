// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event free. Its probes are armed by alloc and malloc, and the collector makes its records. */
#include <string.h>

#include "control/event/probe.h"
#include "control/target/roster.h"
#include "lib/obstacles.h"

/* A look costs one read of the target. A report works out from the frees what came after the last. */
#define LOOK_NS (250 * NSEC_PER_MSEC)

static const struct filter_field fields[] = { { .name = "address" } };

struct collections_seen {
	uint64_t started, finished;
};

static int fits(const struct event *event, const struct config *config, struct error *err)
{
	if (!event_of_type(config, &alloc_event) && !event_of_type(config, &malloc_event))
		return fail(
			err,
			"free tells of what alloc and malloc record; add -e alloc or -e malloc");
	if (event_of_type(config, &free_event) != event)
		return fail(err,
			    "one -e free serves every -e alloc and -e malloc; drop the others");
	if (event->nr_conditions || event->nr_captures)
		return fail(
			err,
			"a dead object has nothing to read; put --if and --capture after -e alloc or -e malloc");
	for (uint32_t i = 0; i < config->nr_events; i++)
		if (!strcmp(config->events[i].name, RPROF_MOVE_EVENT))
			return fail(err,
				    "-e free adds records named %s; choose another name for --as",
				    RPROF_MOVE_EVENT);
	return 0;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites;
	const __u32 *found;

	if (!event_of_type(recorder->rig->config, &alloc_event))
		return 0;
	sites = sites_of(recorder, &image, RPROF_SITES_ALLOC, "");
	found = sites->found.found;
	if (!found[RPROF_POINT_REFILL] || !found[RPROF_POINT_SWEPT])
		return fail(err, "%s: %s; compare two heap dumps instead", recorder->event->spec,
			    found[RPROF_POINT_REFILL] ? NO_SWEEP :
			    sites->why		      ?:
							UNKNOWN_ALLOCATOR);
	if (sites->found.compacts && !found[RPROF_POINT_MOVE])
		recorder_notice(recorder, NO_MOVE);
	return 0;
}

/* Notes how many collections the process has finished, so that survivors can be told from garbage. */
static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	struct inquiry inquiry = inquiry_about(&member->ruby, RPROF_ASK_GC, NULL);
	const int status = inspector_ask(&recorder->rig->inspector, &inquiry, err);
	const struct rprof_order order = { recorder->event->index, member_who(member), now_ns(),
					   .gc = { inquiry.answer.gc.started,
						   inquiry.answer.gc.finished } };
	struct collections_seen *seen = visit->state;

	if (status < 0)
		return -1;
	visit->next_ns = now_ns() + LOOK_NS;
	if (status || (visit->count && seen->started == order.gc.started &&
		       seen->finished == order.gc.finished))
		return 0;
	*seen = (struct collections_seen){ order.gc.started, order.gc.finished };
	feed_order(&recorder->rig->feed, RPROF_ORDER_GC, &order, NULL, -1);
	return 0;
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	if (last && (recorder->losses.missed || recorder->losses.ring_full))
		recorder_notice(recorder,
				"some deaths were not seen, so --live shows too much; raise -c");
}

const struct event_type free_event = {
	.name = "free",
	.treatment = RPROF_TREAT_FREE,
	.untimed = "a death has no length; put --slower-than after the -e that it is for",
	.serial = RPROF_ID_FIELD,
	.missed = "times there was no memory to track objects in",
	EVENT_FIELDS(fields),
	.fits = fits,
	.arm_ruby = arm_ruby,
	.tend = tend,
	.visit_size = sizeof(struct collections_seen),
	.settle = settle,
};
