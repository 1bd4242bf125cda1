/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a capture defines, held in memory. Every id in it has been checked. */
#ifndef RPROF_CAPTURE_CAPTURE_H
#define RPROF_CAPTURE_CAPTURE_H

#include "capture/format.h"
#include "util/intern.h"

/* The node of the stack that has no frames. */
#define CAPTURE_ROOT 0

struct capture_event {
	struct capture_text name;
	enum capture_unit unit;
	uint64_t weight;
};

struct capture_thread {
	uint32_t pid;
	uint32_t tid;
	struct capture_text name;
};

struct capture_function {
	enum capture_kind kind;
	struct capture_text label;
	struct capture_text path;
};

struct capture_frame {
	uint32_t function;
	int32_t line;
};

struct capture_process {
	uint32_t pid;
	struct capture_text command;
	struct capture_text ruby_version;
};

/* A zeroed one is empty. */
struct capture {
	struct capture_event *events;
	struct capture_thread *threads;
	struct capture_function *functions;
	struct capture_frame *frames;
	struct capture_process *processes;
	struct capture_text *reasons; /* for loss, each once */
	uint32_t nr_events;
	uint32_t nr_threads;
	uint32_t nr_functions;
	uint32_t nr_frames;
	uint32_t nr_processes;
	uint32_t nr_reasons;
	/* The stacks, as a tree of (parent node, frame). A parent comes before its children. */
	struct pair_table nodes;
};

/* One frame of a backtrace, and the frame that gives it a path and a line. */
struct capture_location {
	uint32_t frame;
	uint32_t place;
};

static inline const struct capture_function *capture_function_of(const struct capture *capture,
								 uint32_t frame)
{
	return &capture->functions[capture->frames[frame].function];
}

/* Lists @node's frames, innermost first, and counts them. @out holds CAPTURE_MAX_DEPTH. */
uint32_t capture_backtrace(const struct capture *capture, uint32_t node,
			   struct capture_location *out);

const char *capture_kind_name(enum capture_kind kind);

void capture_free(struct capture *capture);

#endif
