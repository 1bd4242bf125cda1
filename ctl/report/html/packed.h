/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page's long tables, as strings of packed numbers at half the size of JSON's arrays. */
#ifndef RPROF_REPORT_HTML_PACKED_H
#define RPROF_REPORT_HTML_PACKED_H

#include "lib/base.h"
#include "lib/json.h"

/* Each digit holds five bits, the lowest first. The sixth says that more follow. */
#define PACKED_RADIX 32

static inline void pack(const struct text_stream *packed, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; number >= PACKED_RADIX; number /= PACKED_RADIX)
		putc_unlocked(digits[PACKED_RADIX + number % PACKED_RADIX], packed->out);
	putc_unlocked(digits[number], packed->out);
}

/* A table is an object, to which the caller may add members in between. */
void begin_table(struct json *json, const char *key, size_t length, struct text_stream *packed);
void end_table(struct json *json, struct text_stream *packed);

#endif
