/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a capture from a stream, in one pass, and trusts none of it. */
#ifndef RPROF_CAPTURE_READER_H
#define RPROF_CAPTURE_READER_H

#include <stdio.h>

#include "capture/capture.h"
#include "util/log.h"

/* A report makes a pass over the stacks for each event. A session has a handful. */
#define CAPTURE_MAX_EVENTS 256
/* Of each other definition, and of nodes: gigabytes' worth, and well inside 32 bits. */
#define CAPTURE_MAX_IDS (1U << 28)

/* A sample, or a count of records that were lost. */
struct capture_entry {
	uint64_t time_ns;
	uint32_t event;
	bool lost;
	union {
		struct {
			uint32_t thread;
			uint32_t node;
		};
		struct {
			uint64_t count;
			uint32_t reason;
		};
	};
};

enum capture_status {
	CAPTURE_ENTRY,
	CAPTURE_FINISHED,
	CAPTURE_UNFINISHED, /* it was cut short, or is still growing */
	CAPTURE_DAMAGED,
};

struct capture_reader;

/*
 * Checks the header, and returns NULL if it is wrong. Definitions go to @capture, which starts
 * empty and outlives the reader. Messages call the input @name.
 */
struct capture_reader *capture_reader_new(FILE *in, const char *name, struct capture *capture,
					  struct error *err);
void capture_reader_free(struct capture_reader *reader);

/* Reads on to the next entry. Any other status is the last; CAPTURE_DAMAGED fills @err. */
enum capture_status capture_read(struct capture_reader *reader, struct capture_entry *entry,
				 struct error *err);

#endif
