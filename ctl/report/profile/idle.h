/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells a thread that waits for work from one whose work waits. */
#ifndef RPROF_REPORT_PROFILE_IDLE_H
#define RPROF_REPORT_PROFILE_IDLE_H

#include "capture/reader.h"

struct profile;

/* What has been worked out so far. A zeroed one knows nothing. */
struct idler {
	uint8_t *roles; /* by function */
	uint8_t *stands; /* by node */
	uint32_t nr_roles;
	uint32_t nr_stands;
};

/* @entry is a sample of any event, as it was recorded. No other sample bears on the verdict. */
bool is_idle(struct profile *profile, const struct capture_entry *entry);
void idler_free(struct idler *idler);

#endif
