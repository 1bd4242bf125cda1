/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Appends records to a capture. */
#ifndef RPROF_CAPTURE_WRITER_H
#define RPROF_CAPTURE_WRITER_H

#include <stddef.h>
#include <stdint.h>

#include "capture/context.h"
#include "capture/value.h"

struct capture_writer;

/*
 * Output is buffered. The first failed write sticks: later calls do nothing, and
 * capture_flush() returns its negative errno. The descriptor stays the caller's.
 * @session is 0 for a capture that no session writes.
 */
struct capture_writer *capture_writer_new(int fd, uint32_t session);
int capture_flush(struct capture_writer *writer);
void capture_writer_free(struct capture_writer *writer);

/* Forgets a failed write. Definitions may be missing, so only losses, notices and the end follow. */
void capture_writer_restart(struct capture_writer *writer);

/* When recording began, by CLOCK_MONOTONIC and by CLOCK_REALTIME. It precedes every sample. */
void capture_start(struct capture_writer *writer, uint64_t time_ns, uint64_t unix_ns);

/* The capture is an interval of the session that started at @session_ns. It follows the start. */
void capture_interval(struct capture_writer *writer, uint64_t session_ns);

struct capture_event_spec {
	const char *name; /* as given to -e or --as */
	const char *type; /* "cpu", "wall", "method", ...: what a report goes by */
	enum capture_unit unit;
	uint64_t weight; /* of a plain sample */
	const char *const *fields;
	uint32_t nr_fields; /* at most CAPTURE_MAX_FIELDS */
};

/* When @event was recorded, with a @to_ns of 0 while it still is. The last of these holds. */
void capture_recording(struct capture_writer *writer, uint32_t event, uint64_t from_ns,
		       uint64_t to_ns);

/* @event keeps only some of its records, by --if or --slower-than. It precedes them. */
void capture_filter(struct capture_writer *writer, uint32_t event);

/* Each of these returns the id of what it defined. Ids count from 0, by type. */
uint32_t capture_define_event(struct capture_writer *writer, const struct capture_event_spec *spec);
uint32_t capture_thread(struct capture_writer *writer, uint32_t pid, uint32_t tid,
			struct capture_text name);

/*
 * Equal functions get one id, and so do equal frames. A CAPTURE_CFUNC function has no path:
 * readers give its frames the path and line of the nearest CAPTURE_RUBY frame outside them,
 * unless a CAPTURE_UNKNOWN frame comes first.
 */
uint32_t capture_function(struct capture_writer *writer, enum capture_kind kind,
			  struct capture_text label, struct capture_text path);
/* A CAPTURE_NATIVE function. Its @path is its source file, or else its library. */
uint32_t capture_native_function(struct capture_writer *writer, enum capture_part part,
				 struct capture_text label, struct capture_text path);
uint32_t capture_frame(struct capture_writer *writer, uint32_t function, int32_t line);

/*
 * The same two for a caller that knows what it has written: each call defines another. A reader takes
 * equal ones for one.
 */
uint32_t capture_new_function(struct capture_writer *writer, enum capture_kind kind,
			      struct capture_text label, struct capture_text path);
uint32_t capture_new_frame(struct capture_writer *writer, uint32_t function, int32_t line);

/* A stack of @frames, innermost first, inside the @shared outermost frames of the last stack. */
uint32_t capture_stack(struct capture_writer *writer, const uint32_t *frames, uint32_t count,
		       uint32_t shared);

/*
 * A stack of @frames, outermost first, inside the twig @base. Each of those frames becomes a twig:
 * the stack up to there. Twigs count from 1, and 0 is the empty stack.
 */
uint32_t capture_branch(struct capture_writer *writer, uint32_t base, const uint32_t *frames,
			uint32_t count);
/* How many there are. */
uint32_t capture_twigs(const struct capture_writer *writer);

void capture_process(struct capture_writer *writer, uint32_t pid, struct capture_text command,
		     const char *ruby_version);
/* The container of the process that capture_process() wrote last. */
void capture_container(struct capture_writer *writer, const char *id);

/*
 * The label for a request's name, and for a statement; 0 for none. Past CAPTURE_MAX_LABELS distinct
 * ones of a kind, the new ones become CAPTURE_OTHERS.
 */
uint32_t capture_name_label(struct capture_writer *writer, struct capture_text name);
uint32_t capture_sql_label(struct capture_writer *writer, struct capture_text sql);

/* A struct capture_context with such labels. */
struct capture_setting {
	uint64_t request;
	uint32_t name, sql;
	struct capture_text id, trace_id, span_id;
};

/*
 * @setting holds for the samples of @thread that are written next. Only a change is written, so call
 * this before each sample. Texts are compared by content, and need not last.
 */
void capture_setting(struct capture_writer *writer, uint32_t thread,
		     const struct capture_setting *setting);

/* Changes only the statement of a thread that has had a setting. */
void capture_restate(struct capture_writer *writer, uint32_t thread, uint32_t sql);

/* The same as capture_setting() for a @context, which may be NULL. */
void capture_context(struct capture_writer *writer, uint32_t thread,
		     const struct capture_context *context);

/* A plain sample has its event's weight, and no values. Samples may come in any order of time. */
void capture_sample(struct capture_writer *writer, uint32_t event, uint64_t time_ns,
		    uint32_t thread, uint32_t stack);

struct capture_sample {
	uint32_t event;
	uint32_t thread;
	uint32_t stack;
	uint64_t time_ns; /* of something that lasted, its end */
	uint64_t weight;
	const struct capture_value *values; /* in the order of the event's fields */
	uint32_t nr_values; /* a field after these is absent from the sample */
};

/* Keeps nothing of the values, so that unique ones cost no memory. */
void capture_full_sample(struct capture_writer *writer, const struct capture_sample *sample);

/* What many full samples have in common: their event, and a word or two of values, encoded once. */
struct capture_form {
	uint32_t event, size;
	uint8_t values[16];
};

void capture_make_form(struct capture_writer *writer, struct capture_form *form, uint32_t event,
		       const struct capture_value *values, uint32_t count);
void capture_form_sample(struct capture_writer *writer, const struct capture_form *form,
			 uint64_t time_ns, uint32_t thread, uint32_t stack, uint64_t weight);

void capture_lost(struct capture_writer *writer, uint32_t event, uint64_t time_ns, uint64_t count,
		  const char *reason);

/* What every report must pass on, such as what was not seen. @event may be CAPTURE_NONE. */
void capture_notice(struct capture_writer *writer, uint32_t event, uint64_t time_ns,
		    const char *text);

/* Tells a live reader that every sample up to @time_ns has been written. It does not flush. */
void capture_sync(struct capture_writer *writer, uint64_t time_ns);

/* Marks the capture as finished. */
void capture_end(struct capture_writer *writer, uint64_t time_ns);

/* The session that wrote or is writing the capture in @fd; 0 if none, or if it is no capture. */
uint32_t capture_session(int fd);

#endif
