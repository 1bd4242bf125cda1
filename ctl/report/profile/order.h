/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a capture's entries in order of time, holding each back only until the next sync. */
#ifndef RPROF_REPORT_PROFILE_ORDER_H
#define RPROF_REPORT_PROFILE_ORDER_H

#include "capture/reader.h"

/* Zero all but @reader, which must report syncs. */
struct order {
	struct capture_reader *reader;
	struct capture_entry *heap; /* the earliest on top */
	size_t count;
	uint32_t position;
	enum capture_status status; /* the reader's last */
	uint64_t sync_ns;
	struct capture_entry given; /* to the caller, last time */
};

void order_free(struct order *order);

/* As capture_read(). A CAPTURE_SYNC comes after the entries that it let out. */
enum capture_status order_read(struct order *order, struct capture_entry *entry, struct error *err);

/*
 * The same for items in memory, which start with their time as a uint64_t. Ties keep their order: a
 * snapshot's threads may have one time.
 */
void sort_by_time(void *items, size_t count, size_t size);

#endif
