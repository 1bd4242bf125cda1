/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* OpenTelemetry's profile format, of a whole profile or of one request to a server. */
#ifndef RPROF_REPORT_EXPORT_OTLP_H
#define RPROF_REPORT_EXPORT_OTLP_H

#include "report/export/export.h"

#define OTLP_MAX_PROPERTIES 24

/* Whose samples they are. The values are UTF-8, and an empty one is left out. */
struct otlp_resource {
	size_t count;
	const char *names[OTLP_MAX_PROPERTIES];
	const char *values[OTLP_MAX_PROPERTIES];
};

/* Some groups of one event, or its losses. */
struct otlp_part {
	uint32_t event;
	const struct group *groups;
	size_t nr_groups;
	bool losses;
	bool pushed; /* it leaves the machine */
};

/* The resource of a process, whose texts go to @values. A @pid of 0 is rprof itself. */
struct otlp_resource otlp_process(const struct capture *capture, uint32_t pid,
				  struct string_table *values);

/* Writes the body of a request, with gzip. Returns its size before that. */
size_t otlp_write(const struct profile *profile, const struct otlp_resource *resource,
		  const struct otlp_part *part, FILE *out);

#endif
