/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Fills a profile's groups: see struct group. */
#ifndef RPROF_REPORT_PROFILE_GROUPS_H
#define RPROF_REPORT_PROFILE_GROUPS_H

#include "report/profile/profile.h"

void groups_add(struct profile *profile, const struct capture_entry *entry, uint64_t bytes);
/* Puts the groups of each stack side by side, which compresses far better. None may follow. */
void groups_sort(struct profile *profile);
void groups_free(struct profile *profile);

#endif
