/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How a session that runs for good gives way to a fresh one, without a gap. */
#ifndef RPROF_CONTROL_SESSION_HANDOVER_H
#define RPROF_CONTROL_SESSION_HANDOVER_H

#include "control/session/session.h"

/*
 * Arms a successor once one is due, and keeps it going. Sets session->outgrown when it is time to
 * end; if there is no successor then, none could run beside this session.
 * Returns when to call again.
 */
uint64_t handover_tend(struct session *session);

/* Draws the line between the two at session->end_ns, before the old one is disarmed. */
void handover_cut(struct session *session);

/* Gives the successor the stream, on which the old capture has ended. */
int handover_finish(struct session *session, struct error *err);

/* Ends a successor, if there is one. Nothing of it reaches the stream. */
void handover_cancel(struct session *session);

#endif
