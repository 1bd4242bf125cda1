/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What pprof and OpenTelemetry profiles say of a group: its amounts and its fields. */
#ifndef RPROF_REPORT_EXPORT_COLUMNS_H
#define RPROF_REPORT_EXPORT_COLUMNS_H

#include "report/profile/profile.h"

#define MAX_EVENT_COLUMNS 2
#define MAX_SAMPLE_FIELDS CAPTURE_MAX_FIELDS

enum measure {
	MEASURE_SAMPLES,
	MEASURE_WEIGHT,
	MEASURE_BYTES,
};

/* Its name is @prefix and @suffix together. */
struct column {
	uint32_t event;
	enum measure measure;
	const char *prefix;
	const char *suffix;
	const char *unit;
};

struct group_field {
	const char *name;
	struct capture_value value;
};

static inline int64_t as_signed(uint64_t number)
{
	return number > INT64_MAX ? INT64_MAX : number;
}

/* Lists the columns of @event, which is called @name and may be @alone, and counts them. */
size_t event_columns(const struct profile *profile, uint32_t event, const char *name, bool alone,
		     struct column *out);

int64_t column_value(const struct column *column, const struct group *group);

/* Lists those that are not nil, and counts them. @out holds MAX_SAMPLE_FIELDS. */
size_t group_fields(const struct profile *profile, const struct group *group,
		    struct group_field *out);

/* Fills @group with one of the profile's losses. The caller frees its frame's label. */
char *loss_group(const struct profile *profile, uint32_t loss, struct group *group);

/* The time of day at which what is shown begins; 0 if it is unknown. */
uint64_t profile_unix_ns(const struct profile *profile);

#endif
