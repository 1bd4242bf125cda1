// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moves what the module has recorded into the capture. */
#include <string.h>

#include "control/session/parts.h"
#include "control/target/callers.h"
#include "control/target/losses.h"

/* How much a killed collector can lose. A ring that fills faster rings the doorbell. */
#define DRAIN_NS NSEC_PER_SEC
/* An event that looks after each process learns of forks at a drain. */
#define TENDED_DRAIN_NS (250 * NSEC_PER_MSEC)
/* To whoever watches a stream, this is at once. */
#define STREAM_DRAIN_NS (100 * NSEC_PER_MSEC)
/* Between the sync records of a file. */
#define SYNC_NS NSEC_PER_SEC

uint64_t session_drain_period(const struct session *session)
{
	if (session->config->stream)
		return STREAM_DRAIN_NS;
	return session->targets.roster.needed ? TENDED_DRAIN_NS : DRAIN_NS;
}

int session_check_written(struct session *session, struct error *err)
{
	const struct feed *feed = &session->rig.feed;
	const int error = feed->tally.write_error;

	if (feed->failure.text[0])
		return fail(err, "%s", feed->failure.text);
	/* The reader has said why, unless it just had enough. */
	session->reader_gone |= error && session->config->stream;
	if (!error || session->reader_gone)
		return 0;
	session->write_error = error;
	return fail(err, "cannot write %s: %s; " MAKE_ROOM, session->config->capture,
		    strerror(error));
}

int session_publish(struct session *session, struct error *err)
{
	if (capture_file_publish(&session->file, err))
		return -1;
	session->published = true;
	return 0;
}

int session_poll(struct session *session, struct error *err)
{
	int ret;

	session->polled_ns = now_ns();
	ret = link_poll(session->rig.link, &session->counters);
	if (ret)
		return fail(err, "lost the module's session: %s; start a new one",
			    link_why(session->rig.link, ret));
	/* No wait is to be drawn out over the time in which nothing was seen. */
	session->polled_ns = session->counters.rulings.abandoned_ns ?: session->polled_ns;
	return 0;
}

int session_hand_on(struct session *session, uint64_t time_ns, uint32_t flags, struct error *err)
{
	struct targets *targets = &session->targets;
	struct recorder *const end = targets->recorders + session->config->nr_events;
	struct rprof_step step = { flags, 0, targets->roster.started_ns, session->succeeded_ns,
				   session->until_ns };

	for (struct recorder *recorder = targets->recorders; recorder < end; recorder++) {
		const uint32_t event = recorder->event->index;

		losses_note(recorder, &session->counters);
		step.removed |= (uint32_t) !!session->counters.rulings.events[event].removed
				<< event;
	}
	if (feed_drain(&session->rig.feed, session->rig.link, time_ns, &step, err))
		return -1;
	if (targets->unnamed.text[0])
		recorder_notice(targets->recorders, "some native frames have no names: %s",
				targets->unnamed.text);
	targets->unnamed.text[0] = '\0';
	for (struct recorder *recorder = targets->recorders; recorder < end; recorder++) {
		if (flags & RPROF_STEP_SETTLE && recorder->event->type->settle)
			recorder->event->type->settle(recorder, time_ns, flags & RPROF_STEP_LAST);
		callers_review(recorder, flags & RPROF_STEP_LAST);
	}
	return 0;
}

int session_drain(struct session *session, bool settle, struct error *err)
{
	const struct config *config = session->config;
	const uint64_t time = session->polled_ns;
	uint32_t flags = 0;

	if (settle || (config->settle_ns && time >= session->settled_ns + config->settle_ns)) {
		flags |= RPROF_STEP_SETTLE;
		session->settled_ns = time;
	}
	if (config->stream || time >= session->synced_ns + SYNC_NS) {
		flags |= RPROF_STEP_SYNC;
		session->synced_ns = time;
	}
	roster_refresh(&session->targets.roster);
	if (capture_file_check(&session->file, session->id, err) ||
	    session_hand_on(session, time, flags, err))
		return -1;
	/* A dump is to have the notices that came of settling. */
	if (settle)
		feed_order(&session->rig.feed, RPROF_ORDER_FLUSH, &(struct rprof_order){}, NULL,
			   -1);
	return session_check_written(session, err);
}

int session_settle_at(struct session *session, uint64_t time_ns, struct error *err)
{
	if (session_poll(session, err))
		return -1;
	session->polled_ns = time_ns;
	return session_drain(session, true, err);
}
