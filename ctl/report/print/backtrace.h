/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Spells stacks quickly: a listing is mostly the same few frames, so each is spelled once. */
#ifndef RPROF_REPORT_PRINT_BACKTRACE_H
#define RPROF_REPORT_PRINT_BACKTRACE_H

#include <stdio.h>

#include "capture/capture.h"

struct backtraces;

/* @spell prints one frame, and @separator goes between two. @capture may go on growing. */
struct backtraces *backtraces_new(const struct capture *capture, FILE *out, const char *separator,
				  void (*spell)(FILE *out, const struct capture *capture,
						struct capture_location location));
void backtraces_free(struct backtraces *backtraces);

/* Prints at most @max_frames of a stack, from its @innermost node outwards. */
void backtrace_print(struct backtraces *backtraces, uint32_t innermost, uint32_t max_frames);

/*
 * Prints the innermost frame that Ruby's own backtrace has, if native frames have pushed it out of
 * the first @max_frames. @gap stands for those that lie before it.
 */
void backtrace_print_site(struct backtraces *backtraces, uint32_t innermost, uint32_t max_frames,
			  const char *gap);

#endif
