/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whose code a stack is in, and which code of the application's has led there. */
#ifndef RPROF_REPORT_PROFILE_BLAME_H
#define RPROF_REPORT_PROFILE_BLAME_H

#include "capture/capture.h"

/* Stands for the application's frame in a stack that has none. */
#define NO_APPLICATION "[no application code]"

enum realm {
	REALM_NONE, /* native code, and the frames that a report adds */
	REALM_CORE, /* C methods, what Ruby has built in, and the GC */
	REALM_UNKNOWN,
	REALM_STDLIB,
	REALM_GEM,
	REALM_APPLICATION,
};

enum realm realm_of(const struct capture_function *function);

struct blame {
	/* The innermost frame from REALM_UNKNOWN on, or CAPTURE_NONE. */
	uint32_t innermost;
	/* The node of the application's innermost frame, or CAPTURE_ROOT. */
	uint32_t application;
	/*
	 * The frame by which that has entered a gem; failing that, the method that it calls, or
	 * CAPTURE_NONE. Without the application, the innermost gem's.
	 */
	uint32_t callee;
};

/* What has been worked out so far. A zeroed one knows nothing. */
struct blames {
	uint8_t *realms; /* by function */
	struct blame *nodes;
	uint32_t nr_realms;
	uint32_t nr_nodes;
};

enum realm realm_at(struct blames *blames, const struct capture *capture, uint32_t frame);
struct blame blame_of(struct blames *blames, const struct capture *capture, uint32_t node);
void blames_free(struct blames *blames);

#endif
