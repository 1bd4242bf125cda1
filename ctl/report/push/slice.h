/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One interval of a session, as a capture of its own in memory. */
#ifndef RPROF_REPORT_PUSH_SLICE_H
#define RPROF_REPORT_PUSH_SLICE_H

#include "report/export/export.h"

struct slice {
	const struct capture *capture;
	int fd;
	struct capture_writer *writer;
	uint64_t from_ns;
	uint64_t unix_ns;

	/* The session's ids, numbered as this capture has them. */
	uint32_t nr_events;
	struct pair_table threads;
	struct pair_table stacks;
	struct pair_table frames;
	struct pair_table pids;
};

/* Its entries refer to @capture, which may grow meanwhile. Returns NULL and sets errno. */
struct slice *slice_new(const struct capture *capture, uint64_t from_ns);
void slice_add(struct slice *slice, const struct capture_entry *entry);

/* Returns -1 and sets errno if any of it could not be written. */
int slice_finish(struct slice *slice, uint64_t to_ns);
void slice_free(struct slice *slice);

/* The rest are for a finished slice. */
/* A descriptor at its start, which the caller closes before the next of these calls. */
int slice_reopen(const struct slice *slice);
/* The caller has prepared @profile, and frees it either way. */
int slice_read(const struct slice *slice, struct profile *profile, struct error *err);

#endif
