/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the alloc samples whose objects were never freed. */
#ifndef RPROF_REPORT_LIVE_H
#define RPROF_REPORT_LIVE_H

#include "report/profile.h"

/* Reads all that @reader has, gives the survivors to profile_add(), and returns its last status. */
enum capture_status read_survivors(struct profile *profile, struct capture_reader *reader,
				   struct error *err);

#endif
