/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How many collections each process finished, and whether it ended, from captures in any order. */
#ifndef RPROF_REPORT_PROFILE_HISTORY_H
#define RPROF_REPORT_PROFILE_HISTORY_H

#include "capture/reader.h"
#include "report/profile/cohort.h"

/* A zeroed one knows nothing. */
struct history {
	struct history_file *files;
	uint32_t nr_files; /* that have been read; also the number of the one being read */
	struct history_mark *marks;
	size_t nr_marks;
	struct pair_table pids; /* of the file being read */
	size_t *latest; /* for each of those, its mark plus one */
};

/* Where and when an object was made. */
struct history_birth {
	uint32_t file;
	uint32_t pid;
	uint64_t time_ns;
	int64_t id;
	int64_t generation;
};

/* Takes the samples of a file in their order, and ignores those that say nothing of this. */
void history_add(struct history *history, const struct capture *capture,
		 const struct capture_entry *sample);
/* @sample is the free of an object that was made when GC.count was @generation. */
void history_add_death(struct history *history, const struct capture *capture,
		       const struct capture_entry *sample, int64_t generation);
void history_end_file(struct history *history, const struct capture_reader *reader);

/* Follows the last file, and comes before the two below. */
void history_conclude(struct history *history);
enum cohort history_judge(const struct history *history, const struct history_birth *birth);
const struct capture_span *history_span(const struct history *history, uint32_t file);

void history_free(struct history *history);

#endif
