/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The requests that wall has seen, and their figures by name.
 *
 * A request is selected if any of its records is, and then counts with all of them, so no selection
 * changes a duration.
 */
#ifndef RPROF_REPORT_PROFILE_REQUESTS_H
#define RPROF_REPORT_PROFILE_REQUESTS_H

#include <obstack.h>

#include "report/profile/stretches.h"
#include "report/profile/timing.h"

/* What a report needs of requests. Each takes in the one before it. */
enum request_detail {
	REQUESTS_NONE,
	REQUESTS_TIMES,
	REQUESTS_IDS,
	REQUESTS_PIECES, /* see requests_replay() */
};

/* One request. Its texts last as long as the profile. */
struct served {
	uint64_t number;
	struct capture_text name; /* the latest; CAPTURE_UNROUTED if it never had one */
	struct capture_text id, trace_id; /* or none */
	uint32_t thread; /* of its latest record */
	uint32_t endpoint; /* once concluded */
	bool selected;
	bool in_scope; /* it would be selected but for --focus */
	/* Once concluded. Either makes its duration only a lower bound. */
	bool cut; /* it may have begun before the recording, or gone on after it */
	bool lossy; /* some of its records may have been lost */
	struct timing timing;
};

static inline bool served_is_whole(const struct served *served)
{
	return !served->cut && !served->lossy;
}

/* Nearest-rank percentiles of durations; zeroes for none. */
struct percentiles {
	uint32_t count;
	uint64_t p25_ns, p50_ns, p75_ns, p99_ns, max_ns;
};

/* Sorts @durations. */
struct percentiles percentiles_of(uint64_t *durations, uint32_t count);

/* The requests that have one name. All but the last two are of the selected ones. */
struct endpoint {
	struct capture_text name;
	uint32_t seen;
	uint32_t glimpses; /* with any, @seen is too low and the percentiles are too high */
	uint64_t total_ns; /* the sum of @costs */
	uint64_t costs[NR_COSTS]; /* as recorded, which unseen requests do not bias */
	struct percentiles whole; /* of those that are */
	uint64_t longest_part_ns; /* of the others */
	struct percentiles usual; /* of all that are whole, selected or not */
	bool has_glimpses; /* selected or not */
};

/* What is known of one thread in the file that is being read. */
struct lane {
	uint64_t from_ns, to_ns;
	struct last_wait last_wait;
	uint32_t served; /* that of its latest record, plus one */
	bool seen;
};

/* A zeroed one is empty, and stays so unless the caller sets @detail. */
struct requests {
	enum request_detail detail;
	bool has_wall; /* some capture has one that is not filtered */
	uint64_t period_ns; /* of its ticks; the longest, if captures differ */
	struct served *list; /* in order of first sight */
	uint32_t count;

	/* Once concluded. */
	struct endpoint *endpoints; /* most time first, so those with none selected come last */
	uint32_t nr_endpoints;
	uint32_t nr_shown; /* those that have a selected request */
	uint32_t nr_selected, nr_glimpses, nr_cut, nr_lossy;

	/* The rest is requests.c's own. */
	struct address_table numbers;
	struct obstack texts;
	struct stretches watched, losses;
	uint64_t *boots; /* by session; see struct capture_origin */
	uint32_t nr_boots;
	struct address_table statements;
	struct capture_text *statement_texts;
	uint8_t *log;
	size_t log_size, log_room;
	uint32_t last_logged;

	struct {
		uint32_t event; /* its wall, plus one */
		uint32_t nr_events; /* that have been looked at */
		struct lane *lanes;
		uint32_t nr_lanes;
		size_t first_loss;
		bool has_loss;
		uint64_t loss_sync_ns; /* of the last sync record before the last loss */
	} file;
};

/* The first wall of @reader's file that has all of each thread's time, or CAPTURE_NONE. */
uint32_t whole_wall_of(const struct capture_reader *reader, uint64_t *period_ns);

/* Whether requests_add() may have a use for @entry. */
static inline bool requests_want(const struct requests *requests,
				 const struct capture_reader *reader,
				 const struct capture_entry *entry)
{
	if (requests->file.event)
		return entry->event + 1U == requests->file.event;
	return requests->file.nr_events != reader->events.count && requests->detail;
}

/* Takes those entries of a file, as they were read, and then the file's end. */
void requests_add(struct profile *profile, const struct capture_reader *reader,
		  const struct capture_entry *entry);
void requests_end_file(struct profile *profile, const struct capture_reader *reader);

/* Follows the last file, once. */
void requests_conclude(struct profile *profile);

/* Leaves @requests empty, with the same detail. */
void requests_clear(struct requests *requests);

/* The request with rprof's own @number, or NULL. */
const struct served *requests_find(const struct requests *requests, uint64_t number);

/* CLOCK_REALTIME when @served was first seen, or 0 if its capture does not say. */
uint64_t requests_unix_ns(const struct requests *requests, const struct served *served);

/* Calls @take with each record of each request, whose place in the list is @index. */
void requests_replay(const struct requests *requests,
		     void (*take)(void *data, uint32_t index, const struct piece *piece),
		     void *data);

/* For requests.c, of endpoints.c. */
void endpoints_sum(struct requests *requests);

#endif
