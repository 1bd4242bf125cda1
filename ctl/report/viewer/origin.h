/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a viewer colours a frame by: where its code is from, or the wait that it stands for. */
#ifndef RPROF_REPORT_VIEWER_ORIGIN_H
#define RPROF_REPORT_VIEWER_ORIGIN_H

#include "capture/capture.h"

enum origin {
	ORIGIN_NONE, /* the frame of a stack that has none */
	ORIGIN_APP,
	ORIGIN_GEM,
	ORIGIN_STDLIB,
	ORIGIN_C,
	ORIGIN_KERNEL,
	ORIGIN_GC,
	ORIGIN_GVL,
	ORIGIN_LOCK,
	ORIGIN_IO,
	ORIGIN_SLEEP,
	ORIGIN_BLOCKED,
	ORIGIN_PREEMPTED,
	ORIGIN_TAG, /* any other frame that is no code */
	ORIGIN_UNKNOWN,
	NR_ORIGINS
};

extern const struct origin_name {
	const char *key; /* of ORIGINS in the page's palette.js */
	const char *title, *colour; /* in Firefox, where grey is the default and transparent idle */
} origin_names[NR_ORIGINS];

enum origin origin_of(const struct capture_function *function);

/* The gem of a function whose origin is ORIGIN_GEM. */
struct capture_text gem_of_function(const struct capture_function *function);

#endif
