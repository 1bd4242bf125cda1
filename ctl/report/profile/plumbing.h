/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes the native frames that only serve to run Ruby code out of a sample's stack. */
#ifndef RPROF_REPORT_PROFILE_PLUMBING_H
#define RPROF_REPORT_PROFILE_PLUMBING_H

#include "capture/reader.h"

struct profile;

/* What has been worked out so far. A zeroed one knows nothing. */
struct plumbing {
	struct folded_node *nodes; /* for each of the capture's */
	uint32_t nr_nodes;
};

/* Adds the stack that is left of @entry's to the profile's capture. */
uint32_t plumbing_fold(struct profile *profile, const struct capture_entry *entry);
void plumbing_free(struct plumbing *plumbing);

#endif
