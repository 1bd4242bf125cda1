// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * How a session that runs for good gives way to a fresh one, without a gap.
 *
 * The successor is armed while the old session still runs, and records into memory. At one instant
 * the old capture ends, and both settle what is under way. The successor's capture then follows on
 * the stream, whose reader leaves out what the two have in common; see report/push/overlap.c.
 */
#include <stdlib.h>
#include <unistd.h>

#include "control/session/control.h"
#include "control/session/handover.h"
#include "control/session/parts.h"
#include "control/session/report.h"

/* A pause is timed only by a session that saw it begin. This outlasts a major GC of a large heap. */
#define PAUSE_OVERLAP_NS (5 * NSEC_PER_SEC)
/* Each probe costs twice while the two overlap, so a call that never returns is not waited for. */
#define MAX_OVERLAP_NS (60 * NSEC_PER_SEC)
/* Of the successor's capture, in memory. */
#define MAX_HELD (64 << 20)

/* A wait that the successor found under way must have had the time to become slow. */
static uint64_t least_overlap_ns(const struct config *config)
{
	uint64_t overlap = event_of_type(config, &gc_event) ? PAUSE_OVERLAP_NS : 0;

	for (uint32_t i = 0; i < config->nr_events; i++) {
		const struct event *event = &config->events[i];

		if (event->type == &wall_event && event->slower_than_ns > overlap)
			overlap = event->slower_than_ns;
	}
	return overlap;
}

/* Whether a call that began before the successor was armed may still be running. */
static bool awaits_a_return(struct session *session)
{
	const uint64_t armed_ns = session->successor->start_ns;

	for (uint32_t i = 0; i < session->config->nr_events; i++) {
		const struct recorder *recorder = &session->targets.recorders[i];
		const uint64_t oldest_ns = recorder->tally->oldest_call_ns ?: NEVER;

		if (recorder->event->slower_than_ns &&
		    recorder->event->type->treatment == RPROF_TREAT_CALLS &&
		    (session->synced_ns < armed_ns || oldest_ns < armed_ns))
			return true;
	}
	return false;
}

static bool has_overlapped_enough(struct session *session)
{
	const struct session *next = session->successor;
	const uint64_t overlap = now_ns() - next->start_ns;

	if (overlap >= MAX_OVERLAP_NS || lseek(next->held, 0, SEEK_CUR) > MAX_HELD)
		return true;
	return overlap >= least_overlap_ns(session->config) && !awaits_a_return(session);
}

void handover_cancel(struct session *session)
{
	if (session->successor)
		session_close(session->successor);
	free(session->successor);
	session->successor = NULL;
	session->succeeded_ns = NEVER;
	session->until_ns = NEVER;
}

static void give_up(struct session *session, const struct error *why)
{
	say("a new session cannot run beside this one: %s", why->text);
	handover_cancel(session);
	session->outgrown = renewal_is_possible(session->config);
}

/* Of the two, the one that waits has its rings kept empty. */
static void turn(struct session *from, struct session *to)
{
	link_leave(from->rig.link);
	link_return(to->rig.link);
}

static void begin(struct session *session)
{
	struct session *next = xzalloc(sizeof(*next));
	struct error err;
	int ret;

	session->successor = next;
	link_leave(session->rig.link);
	ret = session_open_beside(next, session, &err);
	if (ret) {
		give_up(session, &err);
		link_return(session->rig.link);
		return;
	}
	turn(next, session);
	session->succeeded_ns = next->start_ns;
}

uint64_t handover_tend(struct session *session)
{
	struct session *next;
	uint64_t wake;
	struct error err;
	int ret;

	if (!session->successor && renewal_is_due(&session->renewal, &session->rig))
		begin(session);
	next = session->successor;
	if (!next)
		return NEVER;

	turn(session, next);
	ret = session_step(next, &wake, &err);
	turn(next, session);
	if (ret < 0) {
		give_up(session, &err);
		return NEVER;
	}
	/* The cut comes no later than the deadline, and the successor must not have passed it. */
	session->outgrown = has_overlapped_enough(session) && now_ns() < session->deadline_ns;
	return wake;
}

void handover_cut(struct session *session)
{
	struct session *next = session->successor;
	struct error err;
	int ret;

	turn(session, next);
	ret = session_settle_at(next, session->end_ns, &err);
	turn(next, session);
	if (ret)
		give_up(session, &err);
	else
		session->until_ns = session->end_ns;
}

int handover_finish(struct session *session, struct error *err)
{
	struct session *next = session->successor;
	struct rprof_order order = {};

	feed_order(&next->rig.feed, RPROF_ORDER_OUTPUT, &order, NULL, session->config->stream->fd);
	close(next->held);
	next->held = -1;

	control_unlisten(session->id, session->listener);
	session->listener = -1;
	next->listener = control_listen(next->id, err);
	return next->listener < 0 ? -1 : 0;
}
