/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How stop, dump and status reach a running collector: a socket in /run/rprof for each session.
 * A request is one byte, which comes back as a receipt. The answer is an exit status, then text.
 */
#ifndef RPROF_CONTROL_SESSION_CONTROL_H
#define RPROF_CONTROL_SESSION_CONTROL_H

#include "lib/log.h"

enum control_request {
	CONTROL_SYNC = 'y', /* put everything up to now in the capture */
	CONTROL_STATUS = 's',
	CONTROL_STATUS_JSON = 'j',
	CONTROL_STOP = 'q', /* for root alone; answered when the capture is finished */
};

/* The collector's side. Listening returns a socket that only root and the caller can reach. */
int control_listen(uint32_t session, struct error *err);
void control_unlisten(uint32_t session, int listener);

/* Returns a client with a request that it may make, or -1. */
int control_accept(int listener, enum control_request *request);

/* Closes @client. */
void control_answer(int client, enum exit_status status, const char *text);

/* For a collector in the background that has failed, and has nobody to tell. */
void control_leave_word(uint32_t session, const char *text);

/* Prints and forgets what such collectors have left. Returns whether there was any. */
bool control_pass_on_word(void);

struct session_ids {
	uint32_t *ids; /* in rising order; the caller frees this */
	size_t count;
};

/* The sessions whose collectors are alive. */
struct session_ids control_sessions(void);

/* Returns the collector's status and its allocated text. Sets errno to ENOENT if it is gone. */
int control_ask(uint32_t session, enum control_request request, char **text, struct error *err);

#endif
