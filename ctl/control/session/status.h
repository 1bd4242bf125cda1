/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts a session's state into words. The caller frees the strings. */
#ifndef RPROF_CONTROL_SESSION_STATUS_H
#define RPROF_CONTROL_SESSION_STATUS_H

#include "control/session/session.h"

uint64_t status_records(const struct session *session);

/* The session's part of rprofctl status. */
char *status_describe(const struct session *session, bool as_json);

/* The closing lines: what was written, what was not, and what to type next. */
char *status_conclude(const struct session *session, bool exported);

/* The live count, if stderr is a terminal. */
void status_show_count(struct session *session);
void status_clear_count(struct session *session);

#endif
