/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The selected entries of a capture, summed or in order of time: what every format is made from. */
#ifndef RPROF_REPORT_PROFILE_PROFILE_H
#define RPROF_REPORT_PROFILE_PROFILE_H

#include <obstack.h>

#include "capture/reader.h"
#include "lib/compare.h"
#include "report/profile/cohort.h"
#include "report/profile/groups.h"
#include "report/profile/holders.h"
#include "report/profile/idle.h"
#include "report/profile/journal.h"
#include "report/profile/paths.h"
#include "report/profile/plumbing.h"
#include "report/profile/requests.h"
#include "report/profile/reshape.h"
#include "report/profile/select.h"
#include "report/profile/tape.h"

/* Stands for a stack that has no frames. */
#define NO_FRAMES "(no Ruby frames)"

/* What a format needs besides the totals, the losses and the sums by node. */
enum export_input {
	EXPORT_ONE_EVENT, /* nothing, and it shows one event */
	EXPORT_DIGESTS, /* see digest.h */
	EXPORT_GROUPS, /* see groups.h */
	EXPORT_LOOSE_GROUPS, /* the same */
	/* With these, memory grows with each sample. */
	EXPORT_JOURNAL, /* all entries; see journal.h */
	EXPORT_TAPES, /* see tape.h; losses are entries */
	EXPORT_TIMELINE, /* tapes with no fields; losses and the samples of rare events are entries */
};

struct amount {
	uint64_t samples;
	uint64_t weight;
};

/* Amounts for the pairs (event, key) that occur. */
struct sums {
	struct pair_table keys;
	struct amount *amounts;
	/* By key, if those are nodes: the event that it last had plus one, and their place. */
	struct pair *last;
	uint32_t nr_last;
};

/* No sum of an event's weights overflows, since this one does not. */
struct event_totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t lost;
	uint64_t left_out; /* samples that were not selected */
	struct amount idle; /* that was set apart, and is in none of the above */
	uint64_t length_ns; /* in which it was recorded, of the time that is shown */
	bool shown; /* profile_shows() has said so, and will not change its mind */
	bool uneven; /* some sample has not the event's own weight */
};

struct profile {
	/* The caller sets these six and @requests.detail, and zeroes the rest. */
	const char *name;
	struct selection selection;
	struct shape shape;
	enum export_input input;
	unsigned int ungrouped; /* the set of context fields that groups leave out */
	struct group_sink *sink; /* or NULL; the profile frees it */

	struct capture capture;
	uint64_t from_ns; /* the time that is shown */
	uint64_t to_ns;
	uint64_t length_ns; /* the same, without the gaps between captures */
	struct capture_span unix_span; /* of all that was read, in nanoseconds since 1970 */
	bool undated; /* a capture does not say when it was recorded */
	bool incomplete; /* a capture was damaged, cut short or still growing */
	struct event_totals totals[CAPTURE_MAX_EVENTS];
	struct sums samples; /* by node */
	struct sums idle; /* the same, of those that were set apart, with their recorded stacks */
	struct sums losses; /* by reason; they have no weight */
	struct digest *digests[CAPTURE_MAX_EVENTS];
	struct group *groups;
	uint32_t nr_groups;
	struct capture_entry *entries; /* in order of time, with no contexts */
	size_t nr_entries;
	struct journal journal; /* in order of time; or else the loose groups */
	struct tapes tapes;
	struct cohort_event cohorts[CAPTURE_MAX_EVENTS];
	struct requests requests; /* concluded by profile_sort() */
	struct roots roots; /* found by the same */

	struct tracker *tracker; /* for --live, until profile_conclude() */
	bool *in_gc; /* by node; see wall.c */
	uint32_t nr_in_gc;
	struct selector selector;
	struct idler idler;
	struct holders holders;
	struct plumbing plumbing;
	struct reshaper reshaper;
	struct group_keys group_keys;
	struct obstack values; /* of the entries, once there is one */
};

/* Adds all that @reader has, and returns its last status. Further captures may follow. */
enum capture_status profile_read(struct profile *profile, struct capture_reader *reader,
				 struct error *err);
/* Adds what only the last capture could settle. Those read afterwards are followed on their own. */
void profile_conclude(struct profile *profile);
/* Puts entries, groups and requests in the order that the formats need, once all captures have been read. */
void profile_sort(struct profile *profile);
void profile_free(struct profile *profile);

/* Adds one entry, if it is selected, of the capture that covers @span. Only --live has cohorts. */
void profile_add(struct profile *profile, const struct capture_span *span,
		 struct capture_entry *entry, enum cohort cohort);

/* Whether @event is one that the user recorded, or move: one that -e can name. */
bool profile_offers(const struct profile *profile, uint32_t event);
bool profile_shows(const struct profile *profile, uint32_t event);
bool profile_shows_notice(const struct profile *profile, const struct capture_notice *notice);

/* Whether @event's samples are the even ticks of a timer, so that counting them says it all. */
bool profile_has_ticks(const struct profile *profile, uint32_t event);

/* Whether @event tells what became of alloc's objects: its samples have no stacks. */
static inline bool is_fate(const struct capture_event *event)
{
	return capture_event_is(event, "free") || capture_event_is(event, "move");
}

/* Whether each sample of @event is worth a look of its own. */
static inline bool is_rare(const struct capture_event *event)
{
	return !capture_event_is(event, "cpu") && !capture_event_is(event, "wall") &&
	       !capture_event_allocates(event) && !capture_event_is(event, "free");
}

/* The bytes of the objects that an alloc sample stands for. */
uint64_t allocated_bytes(const struct profile *profile, const struct capture_entry *entry);

/* The amount of the pair, which starts as nothing. It moves when another pair is added. */
struct amount *sums_at(struct sums *sums, uint32_t event, uint32_t key);
/* The place of that in @amounts, which stays. */
uint32_t sums_index(struct sums *sums, uint32_t event, uint32_t key);
void sums_free(struct sums *sums);

static inline void amount_add(struct amount *amount, uint64_t weight)
{
	amount->samples++;
	amount->weight += weight;
}

/* For numbers that come from a file, and may be anything. */
static inline void add_saturating(uint64_t *sum, uint64_t count)
{
	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}

#endif
