/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a capture from a stream, in one pass, and trusts none of it. */
#ifndef RPROF_CAPTURE_READER_H
#define RPROF_CAPTURE_READER_H

#include <stdio.h>

#include "capture/capture.h"
#include "capture/context.h"
#include "capture/cursor.h"
#include "lib/log.h"

/* A report makes a pass over the stacks for each event. A session has a handful. */
#define CAPTURE_MAX_EVENTS 256
/* Of each other definition, and of nodes: gigabytes' worth, and well inside 32 bits. */
#define CAPTURE_MAX_IDS (1U << 28)

/* A sample, or a count of records that were lost. */
struct capture_entry {
	uint64_t time_ns; /* of something that lasted, its end */
	union {
		struct {
			uint64_t weight;
			uint32_t thread;
			uint32_t node;
		};
		struct {
			uint64_t count;
			uint32_t reason;
			uint32_t length_ms; /* see loss_start() */
		};
	};
	const struct capture_values *values; /* from the reader, valid until its next call */
	/* The same, or NULL. Its name and statement are the capture's: see capture_keep(). */
	const struct capture_context *context;
	uint32_t position; /* free for whoever sorts entries */
	uint16_t event;
	bool lost;
	bool idle; /* not the reader's: profile_add() sets it */
};

/* A loss has the time at which it was noticed. Its records were lost after this one. */
static inline uint64_t loss_start(const struct capture_entry *loss)
{
	const uint64_t length_ns = loss->length_ms * NSEC_PER_MSEC;

	return loss->time_ns > length_ns ? loss->time_ns - length_ns : 0;
}

/* Nil if the sample has no field called @name. */
static inline struct capture_value entry_field(const struct capture *capture,
					       const struct capture_entry *entry, const char *name)
{
	return capture_value_at(entry->values, capture_field(&capture->events[entry->event], name));
}

/* The time that has been read. Without a start record, it starts at the first entry. */
struct capture_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t start_unix_ns; /* of a reader's span, if its file says; or 0 */
};

/* Where a file comes from. Each is 0 if it does not say. */
struct capture_origin {
	uint64_t session_ns; /* the start of the session of which it is an interval */
	uint64_t boot_unix_ns; /* CLOCK_REALTIME when CLOCK_MONOTONIC was 0 */
};

enum capture_status {
	CAPTURE_ENTRY,
	CAPTURE_SYNC, /* all entries up to the time in the entry have been read */
	CAPTURE_FINISHED,
	CAPTURE_UNFINISHED, /* it was cut short, or is still growing */
	CAPTURE_DAMAGED,
};

/* From the ids of one file to those of the capture in memory, which may hold several files. */
struct id_map {
	uint32_t *ids;
	uint32_t count;
};

struct capture_reader {
	/* The caller may set these two. */
	bool reports_syncs; /* or capture_read() never returns CAPTURE_SYNC */
	bool stops_at_end; /* for a stream in which another capture may follow */

	struct capture_span span;
	struct capture_span syncs; /* from the first sync record to the latest; zeroes for none */
	struct capture_origin origin;

	/* The rest is the reader's own. */
	FILE *in;
	const char *name;
	uint64_t offset; /* of the next byte of @in */
	uint64_t record_offset;
	struct cursor fields; /* of the current record, those not yet decoded */
	bool finished;
	bool has_start;
	uint64_t drained_ns; /* the end of @span at the latest sync record */

	struct capture *capture;
	struct id_map events;
	struct id_map threads;
	struct id_map functions;
	struct id_map frames;
	struct id_map tops; /* the same where they are required; see top_frame() */
	struct id_map stacks; /* to nodes */
	struct pair *twigs; /* the node and the depth of each, from the first branch record on */
	uint32_t nr_twigs;
	struct capture_text *labels;
	uint32_t nr_labels;
	struct capture_context **contexts; /* by the file's threads, up to the last that had one */
	uint32_t nr_contexts;
	uint64_t request_base; /* added to its numbers, once it has had a context */
	uint64_t weights[CAPTURE_MAX_EVENTS]; /* by the file's ids: its rate is its own */
	uint32_t earlier_events; /* that this file's may be merged with */
	uint32_t last_process;
	uint64_t last_sample_ns;
	uint64_t last_full_sample_ns;
	uint32_t last_depth;
	uint32_t last_stack[CAPTURE_MAX_STORED_DEPTH + 1]; /* its nodes, from the root on */
	struct capture_values *values; /* of the last sample */
	uint8_t record[CAPTURE_MAX_RECORD];
};

/*
 * Checks the header, and returns NULL if it is wrong. Definitions go to @capture, which outlives
 * the reader, and are merged with those that it has. Messages call the input @name.
 */
struct capture_reader *capture_reader_new(FILE *in, const char *name, struct capture *capture,
					  struct error *err);
void capture_reader_free(struct capture_reader *reader);

/* Reads on to the next entry or sync. Any other status is the last; CAPTURE_DAMAGED fills @err. */
enum capture_status capture_read(struct capture_reader *reader, struct capture_entry *entry,
				 struct error *err);

/* Whether @event is one of this file's, and not only of another that was merged with it. */
bool capture_reader_defines(const struct capture_reader *reader, uint32_t event);

/* For reader.c, of records.c: whether the record was an entry. Unknown fields are left unread. */
bool records_decode(struct capture_reader *reader, uint8_t type, struct capture_entry *entry);

#endif
