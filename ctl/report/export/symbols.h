/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers the texts, functions and locations that a pprof or OpenTelemetry profile refers to. */
#ifndef RPROF_REPORT_EXPORT_SYMBOLS_H
#define RPROF_REPORT_EXPORT_SYMBOLS_H

#include "capture/capture.h"

/* Has room for most of the names and statements of a busy server. */
#define LASTING_BITS 13

static inline size_t lasting_place(const char *data)
{
	return (uintptr_t)data * GOLDEN_RATIO_64 >> (64 - LASTING_BITS);
}

/* Texts count from 0, which is the empty one. The ids of functions and locations count from 1. */
struct symbols {
	uint32_t nr_texts;
	bool early; /* the caller sets it while the labels of groups may still change */
	struct pair_table functions; /* (what symbols_name() needs, path) */
	struct pair_table locations; /* (function, line) */
	enum capture_kind *kinds; /* of each location */

	/* The locations of the last stack that was asked for, innermost first. */
	uint64_t stack[CAPTURE_MAX_DEPTH];
	uint32_t depth;
	uint32_t node; /* whose that is, or CAPTURE_NONE: groups of one stack come together */

	/* The rest is private. */
	const struct capture *capture;
	void (*put_text)(void *data, char *text);
	void *data;
	struct string_table texts; /* but for the fresh ones */
	uint32_t *text_numbers; /* of those */
	struct lasting {
		const char *data;
		uint32_t number;
	} lasting[1 << LASTING_BITS];
	struct pair_table places; /* a struct capture_location */
	uint32_t *place_ids; /* the location of each */
	uint32_t *frame_ids; /* the same for frames that are their own place, as most are; or 0 */
	uint32_t nr_frame_ids;
	struct capture_location backtrace[CAPTURE_MAX_DEPTH];
};

/* @put_text gets the texts in order, as UTF-8 with its control characters made visible. */
struct symbols *symbols_new(const struct capture *capture, void (*put_text)(void *data, char *text),
			    void *data);
void symbols_free(struct symbols *symbols);

uint32_t symbols_text(struct symbols *symbols, struct capture_text text);
uint32_t symbols_string(struct symbols *symbols, const char *string);
/* The same, but quicker, if @text stays where it is as long as @symbols. */
uint32_t symbols_lasting(struct symbols *symbols, struct capture_text text);
/* For one that is unlikely to come again. It is not kept, so it may get several numbers. */
uint32_t symbols_fresh(struct symbols *symbols, struct capture_text text);

/* The text of the name of function number @index, which may be put only now. */
uint32_t symbols_name(struct symbols *symbols, uint32_t index);

/* These set the stack: to that of a node, or to one frame that is no code. */
void symbols_stack(struct symbols *symbols, uint32_t node);
void symbols_placeholder(struct symbols *symbols, const char *label);

#endif
