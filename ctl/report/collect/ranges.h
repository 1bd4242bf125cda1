/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Remembers which addresses have which native frame. */
#ifndef RPROF_REPORT_COLLECT_RANGES_H
#define RPROF_REPORT_COLLECT_RANGES_H

#include "report/collect/native.h"

/* Whose addresses they are. */
#define IN_KERNEL 0
#define IN_VM(vm) (1ULL << 32 | (vm))
#define IN_PROCESS(cookie) (2ULL << 32 | (cookie))

/* The result, unless it is NULL, lasts until the next range is added. */
const struct native *range_find(uint64_t space, uint64_t address);

/* One that overlaps a known range is dropped. */
void range_add(uint64_t space, uint64_t start, uint64_t end, struct native native);

void ranges_forget(void);

#endif
