/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Rewrites a sample's stack, so that every format groups it as the user asked. */
#ifndef RPROF_REPORT_PROFILE_RESHAPE_H
#define RPROF_REPORT_PROFILE_RESHAPE_H

#include "capture/reader.h"

struct profile;

/* Leaves room in CAPTURE_MAX_ADDED for the other frames that a report adds. */
#define MAX_GROUP_FIELDS 8

/* A zeroed one only folds the interpreter's plumbing. */
struct shape {
	bool vm_frames; /* that stays; see plumbing.h */
	bool lines; /* each line of a method is a function of its own */
	bool fold_gems; /* each run of frames in one gem is one frame */
	bool tags; /* an innermost frame names a wait, or the class of an object or exception */
	bool cohorts; /* an outermost frame names a live object's cohort, and no event does */
	bool bytes; /* alloc weighs bytes, and not objects */
	/* An outer frame names the value of each of these fields, or the pid or the thread. */
	const char *group_by[MAX_GROUP_FIELDS];
	uint32_t nr_group_by;
};

/* What has been worked out so far. A zeroed one knows nothing. */
struct reshaper {
	struct pair_table keys; /* (new root, old node) */
	uint32_t *nodes; /* the new node for each key, which is never CAPTURE_ROOT */
	uint32_t *frames; /* the new frame for each old one */
	uint32_t nr_frames;
	struct address_table contexts; /* names and statements, which --group-by has met */
	uint32_t *context_frames; /* for each of those */
	size_t line_bytes; /* in the names and paths that --lines has made */
};

/* Adds @entry's new stack to the profile's capture, inside a frame named @label if there is one. */
uint32_t reshape(struct profile *profile, const struct capture_entry *entry, const char *label);
/* Adds a frame inside @root for @entry's value of each of @fields, and returns the last node. */
uint32_t reshape_groups(struct profile *profile, const struct capture_entry *entry, uint32_t root,
			const char *const *fields, uint32_t nr_fields);
void reshaper_free(struct reshaper *reshaper);

/* Whether --group-by added @function. The other frames of its kind are in brackets. */
static inline bool is_group_root(const struct capture_function *function)
{
	return function->kind == CAPTURE_GROUP && function->label.data[0] != '[';
}

/* The frame that --lines or --fold-gems makes of @frame. */
uint32_t reshape_frame(struct profile *profile, uint32_t frame);

/* The "cart.rb" of "/srv/app/cart.rb". */
struct capture_text base_name_of(struct capture_text path);

/* The "rack-3.0.8" in the path of one of that gem's files, or none. */
struct capture_text gem_of(struct capture_text path);

#endif
