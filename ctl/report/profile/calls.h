/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One event's call tree, merged without regard to lines, and its totals by method. */
#ifndef RPROF_REPORT_PROFILE_CALLS_H
#define RPROF_REPORT_PROFILE_CALLS_H

#include "report/profile/profile.h"

enum call_merge {
	MERGE_BY_FUNCTION,
	MERGE_BY_LABEL, /* for a format that cannot show a path */
};

struct call {
	uint32_t function; /* for call_function() */
	uint32_t depth; /* 0 for the outermost */
	uint64_t self; /* these two are weights */
	uint64_t total;
	uint64_t samples; /* that make up @total */
};

/*
 * Calls are listed depth first, with siblings in order of label, so that a plain loop walks a
 * tree of any depth. The caller frees the list. Those of the event @other, which may be
 * CAPTURE_NONE, are listed too, without weight: so the lists of two events run side by side.
 */
struct call *calls_of_event(const struct profile *profile, uint32_t event, uint32_t other,
			    enum call_merge merge, uint32_t *count);

/* The capture's functions, and after them one that stands for a stack without frames. */
uint32_t nr_call_functions(const struct capture *capture);
const struct capture_function *call_function(const struct capture *capture, uint32_t function);

/* For each of those, the first one that it merges with. The caller frees the list. */
uint32_t *merge_keys(const struct capture *capture, enum call_merge merge);

/* Orders by label, then by path. */
int compare_functions(const struct capture *capture, uint32_t left, uint32_t right);

struct method {
	uint32_t function; /* for call_function() */
	uint32_t site; /* of a native function: the Ruby frame that leads to most of @total */
	uint64_t self;
	uint64_t total; /* a sample counts once, however deeply the method recurses */
	uint64_t from_site; /* that part of @total; 0 if there is no @site */
};

/* Lists those that have samples, by self and then by total. The caller frees the list. */
struct method *methods_of_event(const struct profile *profile, uint32_t event, uint32_t *count);
void methods_sort_by_total(const struct capture *capture, struct method *methods, uint32_t count);

#endif
