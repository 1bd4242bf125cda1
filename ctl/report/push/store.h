/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The directory that keeps the latest intervals. */
#ifndef RPROF_REPORT_PUSH_STORE_H
#define RPROF_REPORT_PUSH_STORE_H

#include "report/push/slice.h"

struct store {
	const char *directory;
	const char *format; /* NULL for captures */
	uint32_t keep;

	const char *extension;
	int fd;
	uint64_t last_ms; /* in the name of the latest file */
};

/* The caller has set the first three. These return an exit status, and print why. */
int store_open(struct store *store);
int store_slice(struct store *store, const struct slice *slice);

#endif
