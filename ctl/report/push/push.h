/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns an interval into requests to Pyroscope. */
#ifndef RPROF_REPORT_PUSH_PUSH_H
#define RPROF_REPORT_PUSH_PUSH_H

#include "report/push/labels.h"
#include "report/push/slice.h"
#include "report/push/spool.h"

int push_slice(struct spool *spool, const struct labels *user, const struct slice *slice,
	       struct error *err);

#endif
