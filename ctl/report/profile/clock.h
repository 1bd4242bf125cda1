/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Times as a clock or a log shows them, for --from and --to. */
#ifndef RPROF_REPORT_PROFILE_CLOCK_H
#define RPROF_REPORT_PROFILE_CLOCK_H

#include <time.h>

#include "capture/reader.h"
#include "lib/spell.h"

struct clock_time {
	bool given;
	bool has_date;
	bool has_zone; /* or it is local time */
	struct tm tm;
	uint32_t ns;
};

/* Takes "09:15", "09:15:30.25", "2026-03-14" and "2026-03-14 09:15", with Z, UTC or +02:00. */
bool clock_parse(const char *text, struct clock_time *time);

/*
 * The range from @from to @to, in nanoseconds since 1970, for captures that start at @start_ns. An
 * end that is not given is 0 or UINT64_MAX.
 */
struct capture_span clock_range(const struct clock_time *from, const struct clock_time *to,
				uint64_t start_ns);

/* "2026-03-14 09:15:00 CET" */
struct number spell_clock(uint64_t unix_ns);

#endif
