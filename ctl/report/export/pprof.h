/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The pprof format, of a whole profile or of one series for Pyroscope. */
#ifndef RPROF_REPORT_EXPORT_PPROF_H
#define RPROF_REPORT_EXPORT_PPROF_H

#include "report/export/export.h"

/* Each name multiplies a process's series, of which Pyroscope allows 5,000 in all. */
#define MAX_SERIES_REQUESTS 200

struct pprof_part {
	const struct group *groups;
	size_t nr_groups;
	bool losses;
	/*
	 * For Pyroscope, which makes a series of each label's value: one event, under this name, and
	 * only the labels that have few values. NULL for all events.
	 */
	const char *series;
	uint32_t event;
	struct string_table *requests; /* the names that have a series; it may add to them */
	uint64_t offset_ns; /* added to its time */
};

/* Returns the size before compression. */
size_t pprof_write(const struct profile *profile, const struct pprof_part *part, FILE *out);

#endif
