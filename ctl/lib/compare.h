/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Orders numbers for qsort() and bsearch(). */
#ifndef RPROF_LIB_COMPARE_H
#define RPROF_LIB_COMPARE_H

#include <stdint.h>

static inline int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline int by_u32(const void *a, const void *b)
{
	return compare(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline int by_u64(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
