/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Appends records to a capture. */
#ifndef RPROF_CAPTURE_WRITER_H
#define RPROF_CAPTURE_WRITER_H

#include <stddef.h>
#include <stdint.h>

#include "capture/format.h"

struct capture_writer;

/*
 * Output is buffered. The first failed write sticks: later calls do nothing, and
 * capture_flush() returns its negative errno. The descriptor stays the caller's.
 * @session is 0 for a capture that no session writes.
 */
struct capture_writer *capture_writer_new(int fd, uint32_t session);
int capture_flush(struct capture_writer *writer);
void capture_writer_free(struct capture_writer *writer);

/* Each of these returns the id of what it defined. Ids count from 0, by type. */
uint32_t capture_event(struct capture_writer *writer, const char *name, enum capture_unit unit,
		       uint64_t weight);
uint32_t capture_thread(struct capture_writer *writer, uint32_t pid, uint32_t tid,
			struct capture_text name);

/*
 * Equal functions get one id, and so do equal frames. A CAPTURE_CFUNC function has no path:
 * readers give its frames the path and line of the nearest CAPTURE_RUBY frame outside them,
 * unless a CAPTURE_UNKNOWN frame comes first.
 */
uint32_t capture_function(struct capture_writer *writer, enum capture_kind kind,
			  struct capture_text label, struct capture_text path);
uint32_t capture_frame(struct capture_writer *writer, uint32_t function, int32_t line);

/* A stack of @frames, innermost first, inside the @shared outermost frames of the last stack. */
uint32_t capture_stack(struct capture_writer *writer, const uint32_t *frames, uint32_t count,
		       uint32_t shared);

void capture_process(struct capture_writer *writer, uint32_t pid, struct capture_text command,
		     const char *ruby_version);

/* A sample has its event's weight. Samples may come in any order of time. */
void capture_sample(struct capture_writer *writer, uint32_t event, uint64_t time_ns,
		    uint32_t thread, uint32_t stack);
void capture_lost(struct capture_writer *writer, uint32_t event, uint64_t time_ns, uint64_t count,
		  const char *reason);

/* Marks the capture as finished. */
void capture_end(struct capture_writer *writer, uint64_t time_ns);

/* The session that wrote or is writing the capture in @fd; 0 if none, or if it is no capture. */
uint32_t capture_session(int fd);

#endif
