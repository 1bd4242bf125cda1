/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Spells stacks quickly: a listing is mostly the same few frames, so each is spelled once. */
#ifndef RPROF_REPORT_BACKTRACE_H
#define RPROF_REPORT_BACKTRACE_H

#include <stdio.h>

#include "capture/capture.h"

struct backtraces;

/* @spell prints one frame, and @separator goes between two. @capture may go on growing. */
struct backtraces *backtraces_new(const struct capture *capture, const char *separator,
				  void (*spell)(FILE *out, const struct capture *capture,
						struct capture_location location));
void backtraces_free(struct backtraces *backtraces);

/* The innermost @max_frames of @node's stack, innermost first. Valid until the next call. */
struct capture_text backtrace_of(struct backtraces *backtraces, uint32_t node, uint32_t max_frames);

#endif
