/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Every sample in about a dozen bytes, for the formats that have a timeline. Of a field it keeps at
 * most the value's number in a list, and of a context the request's number, name and statement.
 */
#ifndef RPROF_REPORT_PROFILE_TAPE_H
#define RPROF_REPORT_PROFILE_TAPE_H

#include "capture/reader.h"

struct profile;

/* More than anybody reads through, and within the 16 bits that the page's script has for each. */
#define MAX_LISTED_VALUES 10000

enum list_source {
	LIST_FIELD,
	LIST_WAIT,
	LIST_REQUEST,
	LIST_SQL
};

#define MAX_LISTS (CAPTURE_MAX_FIELDS + 2)

/* The distinct values of one field. When the list is full, all further ones share one number. */
struct value_list {
	struct capture_text name;
	enum list_source source;
	uint32_t field; /* for LIST_FIELD */
	bool blank; /* it is of a context, and no sample has had it */
	char **texts; /* by number */
	uint32_t count;
	struct string_table values;
	struct address_table addresses;
};

/* The samples of one event that are idle, or those that are not. */
struct sheet {
	struct value_list *lists;
	uint32_t nr_lists;
	uint64_t samples;
	uint64_t weight; /* the event's own */
};

/* One thread's samples of one sheet, in the order in which they were read. */
struct tape {
	struct tape_block *first, *last;
	size_t samples;
	uint64_t time_ns; /* of the last sample */
	uint64_t *items; /* the same; see tape.c */
};

/* A zeroed one is empty. */
struct tapes {
	struct sheet sheets[2 * CAPTURE_MAX_EVENTS];
	struct pair_table keys; /* (sheet, thread) */
	struct tape *list; /* by key */
	struct address_table names; /* of requests */
	uint64_t first_ns, last_ns; /* of all samples, if there are any */
};

static inline uint32_t sheet_of(uint32_t event, bool idle)
{
	return 2 * event + idle;
}

/* @recorded is @entry before its stack was reshaped. */
void tapes_add(struct profile *profile, const struct capture_entry *entry,
	       const struct capture_entry *recorded);
void tapes_free(struct tapes *tapes);

/* One thread's tapes of one sheet. It has several if it had no name at first. */
struct reel {
	uint32_t thread; /* its place */
	uint32_t sheet;
	const uint32_t *keys;
	uint32_t nr_keys;
};

/* By thread, and then by sheet. */
struct reels {
	struct reel *list;
	uint32_t count;
	uint32_t *keys;
};

/* @place numbers the threads anew, and may give several one number. */
struct reels reels_list(const struct tapes *tapes, const uint32_t *place);
void reels_free(struct reels *reels);

static inline uint32_t reel_event(const struct reel *reel)
{
	return reel->sheet / 2;
}

struct taped {
	uint64_t time_ns; /* first, for sort_by_time() */
	uint64_t weight;
	uint64_t request; /* rprof's own number, or 0 */
	uint32_t node;
	uint32_t position; /* in @names and @values */
};

/* A reel, read back. */
struct playback {
	struct taped *samples; /* in order of time */
	size_t count;
	uint32_t *names; /* by position, a number in the tapes' own table */
	uint16_t *values; /* by position, one for each of the sheet's lists */
};

struct playback tapes_play(const struct tapes *tapes, const struct reel *reel);
void playback_free(struct playback *playback);

#endif
