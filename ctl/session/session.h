/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A session from start to end, as the collector runs it. */
#ifndef RPROF_SESSION_SESSION_H
#define RPROF_SESSION_SESSION_H

#include "session/collector.h"
#include "session/launch.h"
#include "session/output.h"
#include "session/renewal.h"

struct session {
	const struct config *config;
	uint32_t id;
	uint64_t start_ns, end_ns;

	struct link *link;
	struct rprof_counters counters;
	uint64_t polled_ns; /* just before those were read */
	uint64_t synced_ns, settled_ns;
	struct targets targets;
	struct collector collector;
	struct capture_writer *writer;
	struct capture_file file;
	struct launch launch;
	struct renewal renewal;

	int nice; /* as the process had it before */
	int signals; /* a signalfd */
	int listener;
	int stopper; /* the client whose stop ended the session, or -1 */
	int write_error; /* the negative errno with which the capture's file failed */
	bool signalled; /* a signal from another process ended it */
	bool published; /* there is something to keep */
	bool reader_gone;
	bool outgrown; /* it ended to make way for a fresh one */
	bool full; /* it ended because the capture reached its limit */
	bool counting; /* the terminal shows a live count */
};

/* Returns once the session is armed, and its command has started. Either way, close it. */
int session_open(struct session *session, const struct config *config, struct error *err);

/*
 * Collects until the session ends, then removes the probes, finishes the capture and says so.
 * Returns an exit status.
 */
int session_run(struct session *session);

void session_close(struct session *session);

#endif
