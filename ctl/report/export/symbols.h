/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers the texts, functions and locations that a pprof or OpenTelemetry profile refers to. */
#ifndef RPROF_REPORT_EXPORT_SYMBOLS_H
#define RPROF_REPORT_EXPORT_SYMBOLS_H

#include "capture/capture.h"

/* Texts count from 0, which is the empty one. The ids of functions and locations count from 1. */
struct symbols {
	struct pair_table functions; /* (name, path) */
	struct pair_table locations; /* (function, line) */
	enum capture_kind *kinds; /* of each location */

	/* The locations of the last stack that was asked for, innermost first. */
	uint64_t stack[CAPTURE_MAX_DEPTH];
	uint32_t depth;

	/* The rest is private. */
	const struct capture *capture;
	void (*put_text)(void *data, char *text);
	void *data;
	struct string_table texts;
	struct pair_table places; /* a struct capture_location */
	uint32_t *place_ids; /* the location of each */
	uint32_t *frame_ids; /* the same for frames that are their own place, as most are; or 0 */
	struct capture_location backtrace[CAPTURE_MAX_DEPTH];
	uint32_t node; /* whose stack that is: groups of one stack come together */
};

/* @put_text gets each text once, in order, as UTF-8 with its control characters made visible. */
struct symbols *symbols_new(const struct capture *capture, void (*put_text)(void *data, char *text),
			    void *data);
void symbols_free(struct symbols *symbols);

uint32_t symbols_text(struct symbols *symbols, struct capture_text text);
uint32_t symbols_string(struct symbols *symbols, const char *string);

/* These set the stack: to that of a node, or to one frame that is no code. */
void symbols_stack(struct symbols *symbols, uint32_t node);
void symbols_placeholder(struct symbols *symbols, const char *label);

#endif
