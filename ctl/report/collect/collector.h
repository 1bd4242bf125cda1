/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Moves records from the module's rings into the capture. */
#ifndef RPROF_CONTROL_COLLECT_COLLECTOR_H
#define RPROF_CONTROL_COLLECT_COLLECTOR_H

#include "control/collect/order.h"
#include "control/collect/targets.h"

struct collector {
	struct targets *targets;
	struct capture_writer *writer;
	struct stacks *stacks;

	struct recorder recorders[RPROF_MAX_EVENTS];
	struct note_order order;

	/* For a session that gives way to another: when that one was armed, and when it took over. */
	uint64_t succeeded_ns, until_ns; /* NEVER until then */

	uint32_t begun, stopped; /* a bit for each event of which the capture says so */

	struct thread *threads;
	char *stream; /* what has arrived of the next record */
	size_t stream_len;
	bool garbled;
};

/* Also writes the events to the capture. */
void collector_init(struct collector *collector, struct targets *targets,
		    struct capture_writer *writer);
void collector_free(struct collector *collector);

/*
 * Writes everything that the rings hold, and the losses that @counters show. Those were read
 * after @time_ns, up to which the capture is then complete.
 */
int collector_drain(struct collector *collector, const struct rprof_counters *counters,
		    uint64_t time_ns, struct error *err);

/* Follows a drain. Returns the time up to which every sample has been written. */
uint64_t collector_catch_up(struct collector *collector, uint64_t time_ns);

/* After a drain up to @time_ns: also writes what is under way then. */
void collector_settle(struct collector *collector, uint64_t time_ns, bool last);

/* The capture's id for the thread of @note. A @name without data stands for its last. */
uint32_t collector_thread(struct collector *collector, const struct note *note,
			  struct capture_text name);

/* Defines a process in the capture, by its command line. */
void collector_process(struct capture_writer *writer, pid_t pid, const char *ruby_version);

#endif
