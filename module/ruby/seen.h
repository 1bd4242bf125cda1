/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A fixed cache from a target's addresses to the ids that were sent for them.
 *
 * Ruby reuses an address only after a sweep or a compaction. So each entry is stamped with its
 * process and with the GC's cycle and phase, and is believed as it stands only while those last.
 */
#ifndef RPROF_RUBY_SEEN_H
#define RPROF_RUBY_SEEN_H

#include "base/port.h"

/*
 * 16,384 entries hold the busy frames of a large application, in half a megabyte. Code is looked up
 * only for a new frame, so it has fewer sets, and its own, in which it cannot displace a frame.
 */
#define RPROF_SEEN_BITS 13
#define RPROF_FRAME_SETS (1 << RPROF_SEEN_BITS)
#define RPROF_CODE_SETS (RPROF_FRAME_SETS / 4)
#define RPROF_SEEN_SETS (RPROF_FRAME_SETS + RPROF_CODE_SETS)
#define RPROF_SEEN_WAYS 2

/* In an entry's address: it is for an iseq or, alone, for a C method, and not for a pc. */
#define RPROF_SEEN_CODE 1

/* In an entry's stamp: its owner has no name yet, and may get one at any time. */
#define RPROF_STAMP_ANONYMOUS 1ULL

struct rprof_seen_entry {
	u64 address;
	u64 cme;
	u64 stamp;
	u64 id;
};

/* Deeper frames share their places with outer ones. */
#define RPROF_TRAIL_LENGTH 2048

struct rprof_seen {
	/*
	 * For each depth, a copy of the entry that was last used there. A walk still reads every
	 * frame, but finds most of them here, side by side, and needs no hash for those.
	 */
	struct rprof_seen_entry trail[RPROF_TRAIL_LENGTH];
	/* A set is one cache line. */
	struct rprof_seen_entry sets[RPROF_SEEN_SETS][RPROF_SEEN_WAYS] ____cacheline_aligned;
	/* What shows an entry to be good after a GC, or 0; see method_proof(). */
	u32 proofs[RPROF_SEEN_SETS][RPROF_SEEN_WAYS];
};

/* @cookie is never 0, so an empty entry matches nothing. */
static __always_inline u64 rprof_stamp(u32 cookie, u64 gc_count, u32 gc_mode)
{
	return (u64)cookie << 32 | (u32)(gc_count << 3 | gc_mode << 1);
}

/* Forked workers share their addresses, so the cookie spreads them over the sets. */
static __always_inline u32 rprof_seen_set(u64 stamp, u64 address, u64 cme)
{
	return ((address + (cme << 13) + (stamp >> 32 << 36)) * 0x9e3779b97f4a7c15ULL) >>
	       (64 - RPROF_SEEN_BITS);
}

/* The id of a frame that needs no second look, or 0. */
static __always_inline u64 rprof_seen_id(const struct rprof_seen *seen, u64 stamp, u64 address,
					 u64 cme)
{
	const struct rprof_seen_entry *entry = seen->sets[rprof_seen_set(stamp, address, cme)];

	if (likely(entry[0].address == address && entry[0].cme == cme && entry[0].stamp == stamp))
		return entry[0].id;
	if (entry[1].address == address && entry[1].cme == cme && entry[1].stamp == stamp)
		return entry[1].id;
	return 0;
}

/* What the cache holds for one key. */
struct rprof_memo {
	u64 id;
	u32 proof;
	bool anonymous;
	bool fresh; /* stamped since the last GC */
};

/* Recalls the process's entry of any age. Without one, the memo is all zeroes. */
struct rprof_memo rprof_seen_get(const struct rprof_seen *seen, u64 stamp, u64 address, u64 cme);
void rprof_seen_put(struct rprof_seen *seen, u64 stamp, u64 address, u64 cme,
		    struct rprof_memo memo);

#endif
