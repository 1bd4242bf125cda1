/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Makes a capture of the records from the module's rings. */
#ifndef RPROF_REPORT_COLLECT_COLLECTOR_H
#define RPROF_REPORT_COLLECT_COLLECTOR_H

#include "names/literals.h"
#include "report/collect/context.h"
#include "report/collect/lane.h"
#include "report/collect/order.h"

/* It lasts as long as the program. A zeroed one needs collector_begin(). */
struct collector {
	struct rprof_plan plan;
	struct rprof_step step; /* the latest */
	struct capture_writer *writer;
	struct stacks *stacks;
	struct loom *loom; /* if the stacks have native frames */

	struct track tracks[RPROF_MAX_EVENTS];
	uint32_t nr_tracks;
	struct note_order order;
	struct contexts contexts;
	uint32_t begun, stopped; /* a bit for each event of which the capture says so */

	uint32_t *vms; /* the binary of each, by id less one */
	uint32_t nr_vms;
	struct thread *threads, *last_thread;
	struct rprof_process *process; /* the last that the module introduced, or NULL */
	struct lanes lanes;
	char *stream; /* what has arrived of the next record */
	size_t stream_len;
	struct text_stream undecided; /* samples of processes that may turn out to be no Rubies */
	bool garbled;
};

void collector_begin(struct collector *collector, const struct rprof_plan *plan, int fd);

/* Takes the next bytes of the rings, which may end amid a record. */
void collector_take(struct collector *collector, const char *bytes, size_t len);

/* After all the bytes of a drain: makes the capture complete up to @time_ns, as its step says. */
void collector_step(struct collector *collector, uint64_t time_ns);

/*
 * Takes the records that rprof-inspect has written of a process's threads, and closes @fd. They are
 * put in order with the module's or, if they are @late, given to @track at once.
 */
void collector_survey(struct track *track, struct rprof_who who, int fd, bool late);

/* The capture's id for the thread of @note. A @name without data stands for its last. */
uint32_t collector_thread(struct collector *collector, const struct note *note,
			  struct capture_text name);

/* The capture's id for a stack that is only @mark, or empty for none. */
uint32_t collector_mark(struct collector *collector, enum rprof_mark mark);

/* NULL for a VM of 0. */
const struct literals *collector_binary(const struct collector *collector, uint32_t vm);

/*
 * salvage.c: comes after the last drain. Replaces the end of the capture in @fd with a count of all
 * that the file lacks. Returns false if even that cannot be written; @tally is filled either way.
 */
bool salvage_capture(const struct collector *collector, int fd, uint64_t end_ns, const __u64 *lost,
		     struct rprof_tally *tally);

#endif
