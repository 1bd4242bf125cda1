/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of a session call in each other. */
#ifndef RPROF_CONTROL_SESSION_PARTS_H
#define RPROF_CONTROL_SESSION_PARTS_H

#include "control/session/session.h"

#define MAKE_ROOM "make room, or name another file with -o"

static inline uint64_t earliest(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint32_t session_max_mib(const struct session *session)
{
	return session->config->max_mib ?: DEFAULT_CAPTURE_MIB;
}

/* Opens a session that writes to memory, and takes no clients. */
int session_open_beside(struct session *session, const struct session *old, struct error *err);

/*
 * Attaches and drains what is due, and sets *@wake to when more is. Returns 1 to go on, 0 to end
 * the session, and -1 on failure.
 */
int session_step(struct session *session, uint64_t *wake, struct error *err);

/* Makes the capture complete up to @time_ns, which has just passed, with all that is under way. */
int session_settle_at(struct session *session, uint64_t time_ns, struct error *err);

/* Steps until the session ends. */
int session_collect(struct session *session, struct error *err);

uint64_t session_drain_period(const struct session *session);
int session_poll(struct session *session, struct error *err);
int session_publish(struct session *session, struct error *err);

/* Has the collector take all that the rings hold, and the losses that the counters show. */
int session_hand_on(struct session *session, uint64_t time_ns, uint32_t flags, struct error *err);
/* Makes the capture complete up to the last poll; with @settle, for waits under way too. */
int session_drain(struct session *session, bool settle, struct error *err);
/* Whether the last order that wrote the capture out could do so. */
int session_check_written(struct session *session, struct error *err);

/* A reader of the stream goes on until the collector has closed it. */
void session_stop_helpers(struct session *session);

#endif
