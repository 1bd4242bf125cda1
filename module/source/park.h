/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The waits of fibers and of M:N threads, which no context switch shows. */
#ifndef RPROF_SOURCE_PARK_H
#define RPROF_SOURCE_PARK_H

#include "ruby/park.h"
#include "source/source.h"

extern const struct rprof_source_ops rprof_park_ops;

/* Has rprofctl arm the source for this target. */
__cold void rprof_ask_for_parking(struct rprof_hit *hit);

#endif
