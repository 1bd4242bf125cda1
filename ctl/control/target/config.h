/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the user asked a session for. */
#ifndef RPROF_CONTROL_TARGET_CONFIG_H
#define RPROF_CONTROL_TARGET_CONFIG_H

#include "control/target/event.h"
#include "lib/proc.h"

#define DEFAULT_CAPTURE "rprof.data"
/* Weeks of cpu, but a forgotten probe on a hot function does not fill the disk. */
#define DEFAULT_CAPTURE_MIB 4096
#define MAX_CAPTURE_MIB (1 << 20)
/* With this --max-overhead, nothing is ever throttled. */
#define ANY_OVERHEAD 100

struct config {
	/* One of these three names the targets. */
	struct pid_list pids;
	bool all;
	char **command;

	struct event events[RPROF_MAX_EVENTS];
	uint32_t nr_events;
	uint32_t rate;
	uint32_t max_overhead; /* in percent of one CPU, or 0 if it was not given */
	uint64_t duration_ns; /* 0 for no limit */
	bool native;
	bool no_requests;
	const char *frameworks; /* the user's files, as rprof-inspect takes them; never NULL */
	bool explain; /* print the events' programs, and start no session */

	const char *output; /* as typed, or NULL */
	/* The capture goes to this file or, with a stream, into that alone. */
	const char *capture;
	uint32_t max_mib; /* of that file, or 0 if it was not given */
	const struct report_stream *stream;
	uint64_t settle_ns; /* how often what is under way is written; 0 for only at a dump */
	const char *export; /* a report to write from the capture at the end, or NULL */
	const char *format; /* of that report; NULL to go by its name */
	size_t max_growth; /* in bytes, after which a stream gets a new session; 0 for never */
	bool background;
};

#endif
