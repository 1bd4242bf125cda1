/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Moves records from the module's rings into the capture. */
#ifndef RPROF_SESSION_COLLECTOR_H
#define RPROF_SESSION_COLLECTOR_H

#include "capture/writer.h"
#include "session/targets.h"

struct collector {
	struct targets *targets;
	struct capture_writer *writer;
	struct stacks *stacks;

	uint64_t records[RPROF_MAX_EVENTS];
	struct rprof_losses losses[RPROF_MAX_EVENTS]; /* as far as the capture has them */

	struct thread *threads;
	uint8_t *stream; /* what has arrived of the next records */
	size_t stream_len;
	bool garbled;
};

/* Also writes the events to the capture. */
void collector_init(struct collector *collector, struct targets *targets,
		    struct capture_writer *writer);
void collector_free(struct collector *collector);

/* Writes everything that the rings hold, and the losses that @counters show. */
int collector_drain(struct collector *collector, const struct rprof_counters *counters,
		    struct error *err);

/* Defines a process in the capture, by its command line. */
void collector_process(struct capture_writer *writer, pid_t pid, const char *ruby_version);

#endif
