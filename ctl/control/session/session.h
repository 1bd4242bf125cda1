/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A session from start to end, as the collector runs it. */
#ifndef RPROF_CONTROL_SESSION_SESSION_H
#define RPROF_CONTROL_SESSION_SESSION_H

#include "control/session/launch.h"
#include "control/session/output.h"
#include "control/session/renewal.h"
#include "control/target/targets.h"

struct session {
	const struct config *config;
	uint32_t id;
	uint64_t start_ns, end_ns;
	uint64_t deadline_ns; /* NEVER without -d */

	struct rig rig;
	struct rprof_counters counters;
	uint64_t polled_ns; /* just before those were read */
	uint64_t synced_ns, settled_ns, next_drain_ns;
	struct targets targets;
	struct capture_file file;
	struct launch launch;
	struct renewal renewal;
	struct session *successor; /* once one runs beside it; whoever ran this one takes it over */

	uint64_t succeeded_ns, until_ns; /* when that was armed, and took over; NEVER until then */

	int nice; /* as the process had it before */
	int signals; /* a signalfd */
	int held; /* the memory to which a successor writes at first; else -1 */
	int listener;
	int stopper; /* the client whose stop ended the session, or -1 */
	int dumper; /* one whose dump waits for the inspector, or -1 */
	int write_error; /* the errno with which the capture's file failed */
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
