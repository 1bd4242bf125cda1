/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps entries whole in 28 bytes each. Those that follow one another share all the rest. */
#ifndef RPROF_REPORT_PROFILE_JOURNAL_H
#define RPROF_REPORT_PROFILE_JOURNAL_H

#include "capture/reader.h"

#define JOURNAL_RECENT_BITS 14

/* A zeroed one is empty. */
struct journal {
	struct journal_row *rows;
	size_t count;

	/* A note is known by the place of its first word. None is at 0. */
	uint64_t *notes;
	size_t nr_words, room;
	uint32_t *latest; /* for each thread, its note outside any request, and its last in one */
	size_t nr_latest;
	uint32_t *recent; /* notes of happenings, by their hash */
};

void journal_add(struct journal *journal, const struct capture_entry *entry);

/* By time. Ties keep their order. */
void journal_sort(struct journal *journal);

/* The result may point to @context. Its texts and values last until the next is added. */
struct capture_entry journal_at(const struct journal *journal, size_t index,
				struct capture_context *context);

/* Lists the @count entries from @first on by node, of which there are @nr_nodes. Free the list. */
uint32_t *journal_by_node(const struct journal *journal, size_t first, uint32_t count,
			  uint32_t nr_nodes);

/* Entries with the same number have the same thread and ids. The numbers are nearly dense. */
uint32_t journal_worker(const struct journal *journal, size_t index);

void journal_free(struct journal *journal);

#endif
