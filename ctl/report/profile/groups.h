/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sums the samples that are alike in all but time. */
#ifndef RPROF_REPORT_PROFILE_GROUPS_H
#define RPROF_REPORT_PROFILE_GROUPS_H

#include "report/profile/context.h"

struct profile;

/* Addresses, ids, durations and cycles are nil. */
struct group {
	uint32_t event;
	uint32_t thread;
	uint32_t node;
	uint32_t worker; /* from groups_replay(), see journal_worker(), plus one; otherwise 0 */
	const struct capture_values *values;
	const struct capture_context *context; /* or NULL; see the profile's @ungrouped */
	uint64_t samples;
	uint64_t weight;
	uint64_t bytes; /* of all the objects that alloc samples stand for */
};

/*
 * Samples with a request's ids hardly repeat. Once there are many groups, EXPORT_LOOSE_GROUPS makes
 * each further one a loose group of its own, whose ids do not last. A format that can write early
 * gets those here, before the labels of groups are final; the others get them from groups_replay().
 */
struct group_sink {
	void (*take)(struct group_sink *sink, const struct group *group);
	void (*free)(struct group_sink *sink);
};

struct group_keys {
	struct string_table values;
	struct context_table contexts;
	struct pair_table fields; /* (values, context) */
	struct pair_table labels; /* (thread, fields) */
	struct pair_table groups; /* (labels, stack) */
};

/* @stack is the place of its event and node in the profile's sums. */
void groups_add(struct profile *profile, const struct capture_entry *entry, uint32_t stack,
		uint64_t bytes);

/* The groups of each stack compress far better side by side. None may be added afterwards. */
void groups_sort(struct profile *profile);

/* Hands over the loose groups that had to wait, mostly with those of each stack side by side. */
void groups_replay(const struct profile *profile, struct group_sink *sink);

void groups_free(struct profile *profile);

#endif
