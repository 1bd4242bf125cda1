/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives meaning to the records that reader.c finds. */
#ifndef RPROF_CAPTURE_RECORDS_H
#define RPROF_CAPTURE_RECORDS_H

#include "capture/cursor.h"
#include "capture/reader.h"

/* From the ids of one file to those of the capture in memory, which may hold several files. */
struct id_map {
	uint32_t *ids;
	uint32_t count;
};

struct records {
	struct capture *capture;
	struct id_map events;
	struct id_map threads;
	struct id_map functions;
	struct id_map frames;
	struct id_map stacks; /* to nodes */
	uint64_t weights[CAPTURE_MAX_EVENTS]; /* by the file's ids: its rate is its own */
	uint32_t earlier_events; /* that this file's may be merged with */
	uint32_t last_process;
	uint64_t last_sample_ns;
	uint64_t last_full_sample_ns;
	uint32_t last_depth;
	uint32_t last_stack[CAPTURE_MAX_STORED_DEPTH + 1]; /* its nodes, from the root on */
	struct capture_values *values; /* of the last sample */
};

/* @records starts zeroed. */
void records_init(struct records *records, struct capture *capture);
void records_free(struct records *records);

/* Returns whether the record was an entry. Fields beyond those known here are left unread. */
bool records_decode(struct records *records, uint8_t type, struct cursor *in,
		    struct capture_entry *entry);

#endif
