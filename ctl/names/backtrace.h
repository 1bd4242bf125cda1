/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns what the walker saw into what this Ruby's caller_locations would say. */
#ifndef RPROF_NAMES_BACKTRACE_H
#define RPROF_NAMES_BACKTRACE_H

#include <rprof/record.h>

#include "capture/writer.h"
#include "lib/arena.h"
#include "lib/base.h"

/* How a frame takes part in a backtrace. */
enum role {
	ROLE_PLAIN,
	ROLE_CFUNC, /* has its caller's path and line */
	ROLE_INTERNAL, /* the same, and hides the C and internal frames that it called */
	ROLE_MARK, /* no frame of Ruby's, so nothing is hidden across it */
};

struct code {
	enum role role;
	bool hides_caller; /* a rescue or ensure clause that stands for the frame around it */
	struct capture_text label, path;
	uint32_t function, borrower; /* the caller's own, and 0 at first */
};

/* Reads a code record, whose size the caller has checked, into @arena. NULL if it is malformed. */
struct code *code_read(const struct rprof_code *record, struct arena *arena);

struct backtrace_frame {
	const struct code *code;
	uint32_t index; /* the caller's own */
	bool borrows; /* set by backtrace_apply(): it takes its caller's path and line */
};

/* Drops the frames that Ruby hides from a list that runs innermost first. Returns the new count. */
uint32_t backtrace_apply(struct backtrace_frame *frames, uint32_t count);

/* Whether @caller shows, and all around it shows the same, whatever lies inside @callee. */
static inline bool backtrace_is_seam(const struct code *callee, const struct code *caller)
{
	return !callee->hides_caller && !caller->hides_caller && caller->role == ROLE_PLAIN;
}

#endif
