/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Rewrites a sample's stack, so that every format groups it as the user asked. */
#ifndef RPROF_REPORT_PROFILE_RESHAPE_H
#define RPROF_REPORT_PROFILE_RESHAPE_H

#include "capture/reader.h"
#include "report/profile/wall.h"
#include "report/profile/blame.h"

struct profile;

/* Leaves room in CAPTURE_MAX_ADDED for the other frames that a report adds. */
#define MAX_GROUP_FIELDS 8

/* A zeroed one only folds the interpreter's plumbing. */
struct shape {
	bool vm_frames; /* that stays; see plumbing.h */
	bool lines; /* each line of a method is a function of its own */
	bool fold_gems; /* each run of frames in one gem is one frame */
	bool app; /* only the application's frames stay, and then what the innermost calls */
	bool hide_callees; /* with @app, not even that */
	bool tags; /* an innermost frame names a wait, or the class of an object or exception */
	bool cohorts; /* an outermost frame names a live object's cohort, and no event does */
	bool bytes; /* alloc weighs bytes, and not objects */
	/* An outer frame names the value of each of these fields, or of derived_fields. */
	const char *group_by[MAX_GROUP_FIELDS];
	uint32_t nr_group_by;
};

/* What has been worked out so far. A zeroed one knows nothing. */
struct reshaper {
	struct pair_table keys; /* (new root, old node) */
	uint32_t *nodes; /* the new node for each key, plus one */
	uint32_t *frames; /* the new frame for each old one */
	uint32_t nr_frames;
	uint32_t wait_frames[NR_WALL_STATES]; /* the tag of each, plus one */
	struct pair *tagged; /* by node: the state that it last had, and the node with that tag */
	uint32_t nr_tagged;
	struct address_table contexts; /* names and statements, which --group-by has met */
	uint32_t *context_frames; /* for each of those */
	size_t line_bytes; /* in the names and paths that --lines has made */
	struct blames blames;
	struct pair_table derived_keys; /* (enum derived, the frame that tells it) */
	uint32_t *derived; /* the frame for each key, plus one */
};

/* Adds @entry's new stack to the profile's capture, inside a frame named @label if there is one. */
uint32_t reshape(struct profile *profile, const struct capture_entry *entry, const char *label);
/* Adds a frame inside @root for @entry's value of each of @fields, and returns the last node. */
uint32_t reshape_groups(struct profile *profile, const struct capture_entry *entry, uint32_t root,
			const char *const *fields, uint32_t nr_fields);
/* Follows the last sample, once the profile has its roots. It may change the labels of groups. */
void reshape_conclude(struct profile *profile);
void reshaper_free(struct reshaper *reshaper);

/* The fields that --group-by has for any sample, up to a NULL. */
extern const char *const derived_fields[];

/* Whether --group-by added @function. The other frames of its kind are in brackets. */
static inline bool is_group_root(const struct capture_function *function)
{
	return function->kind == CAPTURE_GROUP && function->label.data[0] != '[';
}

/* The frame that --lines or --fold-gems makes of @frame. */
uint32_t reshape_frame(struct profile *profile, uint32_t frame);

#endif
