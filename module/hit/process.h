/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Introduces a process to the collector. */
#ifndef RPROF_HIT_PROCESS_H
#define RPROF_HIT_PROCESS_H

#include "hit/sample.h"

/* Writes a struct rprof_process, unless /proc would say it better. The hit has a reader. */
void rprof_introduce(struct rprof_hit *hit);

#endif
