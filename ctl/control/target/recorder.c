// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A recorder is one event at work in one session: its state, its counts, and its way out. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "control/target/recorder.h"

static void add_field(struct feed *feed, const char *name)
{
	feed_order(feed, RPROF_ORDER_FIELD, &(struct rprof_order){}, name, -1);
}

/* A death weighs what its birth did. Beside alloc, those of malloc get an event of their own. */
static bool weighs_bytes(const struct event *event, const struct config *config)
{
	return event->type == &free_event ? !event_of_type(config, &alloc_event) :
					    event->type->weighs_bytes;
}

void recorder_init(struct recorder *recorder, const struct event *event, struct rig *rig,
		   struct roster *roster)
{
	const struct event_type *type = event->type;
	struct rprof_order order = {
		.event_plan = {
			.treatment = type->treatment,
			.rate = type->ticks ? event->rate : 0,
			.lasts = type->lasts || event->slower_than_ns,
			.nr_outputs = event->filter.nr_outputs,
			.has_conditions = !!event->nr_conditions,
			.weighs_bytes = weighs_bytes(event, rig->config),
			.slower_than_ns = event->slower_than_ns,
		},
	};

	*recorder = (struct recorder){ event, rig, roster,
				       .tally = &rig->feed.tally.events[event->index] };
	for (size_t i = 0; i < event->filter.nr_outputs; i++)
		add_field(&rig->feed, event->filter.outputs[i]);
	if (event->slower_than_ns || type->serial)
		add_field(&rig->feed, event->slower_than_ns ? DURATION_FIELD : type->serial);
	snprintf(order.event_plan.type, sizeof(order.event_plan.type), "%s", type->name);
	feed_order(&rig->feed, RPROF_ORDER_EVENT, &order, event->name, -1);
}

void recorder_free(struct recorder *recorder)
{
	if (recorder->state && recorder->event->type->release)
		recorder->event->type->release(recorder);
	free(recorder->state);
	for (size_t i = 0; i < ARRAY_SIZE(recorder->advice); i++)
		free(recorder->advice[i]);
	while (recorder->nr_notices)
		free(recorder->notices[--recorder->nr_notices]);
}

int recorder_arm(const struct recorder *recorder, const struct source *source)
{
	return link_arm(recorder->rig->link, recorder->event->index, source);
}

void recorder_notice(struct recorder *recorder, const char *format, ...)
{
	const struct config *config = recorder->rig->config;
	struct error notice;
	va_list args;

	va_start(args, format);
	vsnprintf(notice.text, sizeof(notice.text), format, args);
	va_end(args);

	if (recorder->nr_notices == MAX_NOTICES)
		return;
	for (uint32_t i = 0; i < recorder->nr_notices; i++)
		if (!strcmp(recorder->notices[i], notice.text))
			return;
	if (recorder->nr_notices == MAX_NOTICES - 1)
		fail(&notice, "there are further notices, which are left out");

	recorder->notices[recorder->nr_notices++] = xstrdup(notice.text);
	feed_notice(&recorder->rig->feed, recorder->event->index, now_ns(), notice.text);
	/* A reader of the stream shows it in its place among the events. */
	if (!config->background && !config->stream)
		say("%s: %s", recorder->event->name, notice.text);
}
