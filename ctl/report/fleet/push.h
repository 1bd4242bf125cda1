/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns an interval into requests to Pyroscope. */
#ifndef RPROF_REPORT_FLEET_PUSH_H
#define RPROF_REPORT_FLEET_PUSH_H

#include "report/fleet/labels.h"
#include "report/fleet/slice.h"
#include "report/fleet/spool.h"

int push_slice(struct spool *spool, const struct labels *user, const struct slice *slice,
	       struct error *err);

#endif
