/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page's long tables, as strings of packed numbers at half the size of JSON's arrays. */
#ifndef RPROF_REPORT_HTML_PACKED_H
#define RPROF_REPORT_HTML_PACKED_H

#include "report/viewer/document.h"

/* Each digit holds five bits, the lowest first. The sixth says that more follow. */
#define PACKED_RADIX 32

static inline void pack(FILE *out, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; number >= PACKED_RADIX; number /= PACKED_RADIX)
		putc_unlocked(digits[PACKED_RADIX + number % PACKED_RADIX], out);
	putc_unlocked(digits[number], out);
}

/* A table is an object, to which the caller may add members before it starts the numbers. */
void begin_table(const struct document *document, const char *key, size_t length);
/* Returns where to pack them. */
FILE *begin_numbers(const struct document *document);
void end_table(const struct document *document);

#endif
