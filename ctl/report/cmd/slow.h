/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A trace of requests: follows their wall records, and hands on each slow one once it has ended. */
#ifndef RPROF_REPORT_CMD_SLOW_H
#define RPROF_REPORT_CMD_SLOW_H

#include "report/export/explain.h"
#include "report/job/job.h"
#include "report/profile/order.h"

struct slow;

typedef void slow_printer(void *data, const struct explainer *explainer,
			  const struct explanation *what);

/* The entries come from @order, which outlives the result. */
struct slow *slow_new(struct job *job, const struct order *order, slow_printer *print, void *data);

/* Returns false for a sample of another event, and for a loss: the caller shows those. */
bool slow_take(struct slow *slow, const struct capture_entry *entry);

/* All entries up to @time_ns have been taken. */
void slow_sync(struct slow *slow, uint64_t time_ns);

/* Hands on the rest, and frees @slow. Returns an exit status, and has printed any error. */
int slow_finish(struct slow *slow);

#endif
