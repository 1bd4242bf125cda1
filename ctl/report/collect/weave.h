/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts a sample's native frames and its Ruby frames into one stack. */
#ifndef RPROF_REPORT_COLLECT_WEAVE_H
#define RPROF_REPORT_COLLECT_WEAVE_H

#include "names/stacks.h"
#include "report/collect/lane.h"

struct loom;

/* Every stack of @stacks must then be made by it. The caller frees it. */
struct loom *loom_new(struct capture_writer *writer, struct stacks *stacks);

/* The capture's id for the stack of @sample, which is the latest of @lane. */
uint32_t weave(struct loom *loom, struct lane *lane, const struct rprof_sample *sample);

#endif
