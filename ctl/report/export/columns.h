/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What pprof and OpenTelemetry profiles say of a group: its amounts and its fields. */
#ifndef RPROF_REPORT_EXPORT_COLUMNS_H
#define RPROF_REPORT_EXPORT_COLUMNS_H

#include "report/profile/profile.h"

#define MAX_EVENT_COLUMNS 2
#define MAX_SAMPLE_FIELDS (CAPTURE_MAX_FIELDS + NR_CONTEXT_FIELDS)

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

/* Those of the event that are not nil, and then those of the request. */
struct group_fields {
	size_t count;
	const char *names[MAX_SAMPLE_FIELDS];
	struct capture_value values[MAX_SAMPLE_FIELDS];
	struct context_fields context; /* which they may point into */
};

static inline int64_t as_signed(uint64_t number)
{
	return number > INT64_MAX ? INT64_MAX : number;
}

/* Whether @value is spelled as its own text, which spares a million requests much copying. */
static inline bool is_bare_text(const struct capture_value *value)
{
	return (value->kind == CAPTURE_STRING || value->kind == CAPTURE_NAME) && !value->cut;
}

/* Lists the columns of @event, which is called @name and may be @alone, and counts them. */
size_t event_columns(const struct profile *profile, uint32_t event, const char *name, bool alone,
		     struct column *out);

int64_t column_value(const struct column *column, const struct group *group);

void group_fields(const struct profile *profile, const struct group *group,
		  struct group_fields *out);

/* Fills @group with one of the profile's losses. The caller frees its frame's label. */
char *loss_group(const struct profile *profile, uint32_t loss, struct group *group);

/* The time of day at which what is shown begins; 0 if it is unknown. */
uint64_t profile_unix_ns(const struct profile *profile);

#endif
