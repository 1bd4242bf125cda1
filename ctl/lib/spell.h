/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Spells counts, sizes and times for people. */
#ifndef RPROF_LIB_SPELL_H
#define RPROF_LIB_SPELL_H

#include <stdint.h>

/* Returned by value, so that it can be an argument of printf(). */
struct number {
	char text[64];
};

/* 1,234,567 */
struct number spell_count(uint64_t count);
/* "1 sample", "2,000 samples" */
struct number spell_samples(uint64_t count);
/* "1 cycle", "2 cycles" */
struct number spell_noun(uint64_t count, const char *noun);
/* "3.2 MiB" */
struct number spell_bytes(double bytes);
/* "12.5 ms" */
struct number spell_time(double ns);

#endif
