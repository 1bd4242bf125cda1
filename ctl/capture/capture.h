/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a capture defines, held in memory. Every id in it has been checked. */
#ifndef RPROF_CAPTURE_CAPTURE_H
#define RPROF_CAPTURE_CAPTURE_H

#include "capture/format.h"
#include "capture/values.h"
#include "lib/intern.h"

/* The node of the stack that has no frames. */
#define CAPTURE_ROOT 0
/* The most CAPTURE_GROUP frames that a report adds at the two ends of a stack. */
#define CAPTURE_MAX_ADDED 16
/* The most frames of a node. */
#define CAPTURE_MAX_DEPTH (CAPTURE_MAX_STORED_DEPTH + CAPTURE_MAX_ADDED)

struct capture_event {
	struct capture_text name;
	struct capture_text type; /* "cpu", "wall", "method", ..., whatever its name */
	enum capture_unit unit;
	uint64_t weight; /* of a plain sample: for a timer, its period */
	struct capture_text *fields;
	uint32_t nr_fields;
	bool filtered; /* in the latest file, by --if or --slower-than */
	uint64_t from_ns, to_ns; /* when the latest file recorded it; 0 where that does not say */
};

struct capture_thread {
	uint32_t pid;
	uint32_t tid;
	struct capture_text name;
};

struct capture_function {
	enum capture_kind kind;
	enum capture_part part; /* CAPTURE_PART_OTHER unless it is CAPTURE_NATIVE */
	struct capture_text label;
	struct capture_text path;
	struct capture_text ruby_label; /* what Ruby calls it, if label.h has given it another */
};

struct capture_frame {
	uint32_t function;
	int32_t line;
};

struct capture_process {
	uint32_t pid;
	struct capture_text command; /* see command_redact() */
	struct capture_text ruby_version;
	struct capture_text container;
};

/* What every report must pass on, such as what could not be seen. */
struct capture_notice {
	uint64_t time_ns;
	uint32_t event; /* or CAPTURE_NONE */
	struct capture_text text;
};

/* Which functions the reader gives better labels; see label.h. */
enum capture_naming {
	NAME_AS_RECORDED,
	NAME_FOR_BACKTRACES, /* views, and those with different labels of Ruby's stay apart */
	NAME_FOR_SUMS, /* views and top levels */
};

/* A zeroed one is empty. Each of its texts is followed by a NUL. */
struct capture {
	enum capture_naming naming;
	bool keep_events_apart; /* and do not merge a later file's with their namesakes */
	bool has_native; /* some function is; see capture_is_native() */
	bool has_contexts; /* some thread has had one */
	uint64_t start_ns; /* CLOCK_MONOTONIC, and CLOCK_REALTIME at that moment; 0 if unknown */
	uint64_t start_unix_ns;
	struct capture_event *events;
	struct capture_thread *threads;
	struct capture_function *functions;
	struct capture_frame *frames;
	struct capture_process *processes;
	struct capture_text *reasons; /* for loss, each once */
	struct capture_notice *notices;
	uint32_t nr_events;
	uint32_t nr_threads;
	uint32_t nr_functions;
	uint32_t nr_frames;
	uint32_t nr_processes;
	uint32_t nr_reasons;
	uint32_t nr_notices;
	/* The stacks, as a tree of (parent node, frame). A parent comes before its children. */
	struct pair_table nodes;
	struct string_table texts; /* of all definitions */
	/* These keep equal definitions from getting two ids. */
	struct string_table thread_keys;
	struct string_table function_keys;
	struct string_table reason_keys;
	struct pair_table frame_keys;

	/* Whose numbers for requests: a session that was cut into intervals, or one file. */
	struct string_table numberings;
	struct string_table intervals; /* that have been given a numbering */

	struct address_table pids;
	uint32_t *last_processes; /* for each of those */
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

/* Whether @function is machine code, of a process or of the kernel. */
static inline bool capture_is_native(const struct capture_function *function)
{
	return function->kind == CAPTURE_NATIVE || function->kind == CAPTURE_KERNEL;
}

/* Whether Ruby's own backtrace has @function, or what it stands for. */
static inline bool capture_is_ruby_level(const struct capture_function *function)
{
	return function->kind == CAPTURE_RUBY || function->kind == CAPTURE_CFUNC ||
	       function->kind == CAPTURE_UNKNOWN;
}

/* Lists @node's frames, innermost first, and counts them. @out holds CAPTURE_MAX_DEPTH. */
uint32_t capture_backtrace(const struct capture *capture, uint32_t node,
			   struct capture_location *out);

/* What was last said of @pid, since an exec says it anew. All zeroes if that is nothing. */
const struct capture_process *capture_process_of(const struct capture *capture, uint32_t pid);

const char *capture_kind_name(enum capture_kind kind);

static inline bool capture_event_is(const struct capture_event *event, const char *type)
{
	return capture_text_is(event->type, type);
}

/* Whether its samples are the births that those of free refer to. */
static inline bool capture_event_allocates(const struct capture_event *event)
{
	return capture_event_is(event, "alloc") || capture_event_is(event, "malloc");
}

/* Whether its samples have wall's states, and each is a stretch of time that ends at its own. */
static inline bool capture_event_waits(const struct capture_event *event)
{
	return capture_event_is(event, "wall") || capture_event_is(event, CAPTURE_TYPE_PARKED);
}

/* The index of the field called @name, or -1. */
int capture_field(const struct capture_event *event, const char *name);

/* A copy that lasts as long as @capture. Equal texts get the same one. */
struct capture_text capture_keep(struct capture *capture, struct capture_text text);

/* These copy their texts, and return the id of an equal definition if there is one. */
uint32_t capture_add_thread(struct capture *capture, struct capture_thread thread);
uint32_t capture_add_function(struct capture *capture, struct capture_function function);
uint32_t capture_add_frame(struct capture *capture, uint32_t function, int32_t line);
uint32_t capture_add_reason(struct capture *capture, struct capture_text reason);
/* Only the first @candidates events are compared with @event. */
uint32_t capture_add_event(struct capture *capture, const struct capture_event *event,
			   uint32_t candidates);

void capture_add_notice(struct capture *capture, uint32_t event, uint64_t time_ns,
			struct capture_text text);

void capture_free(struct capture *capture);

#endif
