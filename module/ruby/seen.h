/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A fixed cache from a target's addresses to the ids that were sent for them.
 *
 * Ruby reuses an address only after a sweep or a compaction. So each entry is stamped with its
 * process and with the GC's cycle and phase, and is believed as it stands only while those last.
 * Outside a major GC, only the start of a sweep makes a new stamp.
 * An old object keeps its address until the next major GC. What rests only on such objects gets the
 * stamp of the era, which is the time between two of those.
 */
#ifndef RPROF_RUBY_SEEN_H
#define RPROF_RUBY_SEEN_H

#include "ruby/reader.h"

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
/* In place of the GC's phase. */
#define RPROF_STAMP_ERA 4

struct rprof_seen_entry {
	u64 address;
	u64 cme;
	u64 stamp;
	u64 id;
};

/* Deeper frames are always looked up. */
#define RPROF_TRAIL_KEYS 4096

/* With RPROF_ID_SEAM flipped in @cme if the id has that. */
struct rprof_trail_key {
	u64 pc, cme;
};

/*
 * The latest walk, by place: the outermost frame's is 0. The next walk reads each frame again, but
 * for one that has the key of its place, it has nothing to look up and nothing to write.
 */
struct rprof_trail {
	u32 count;
	u32 keyed; /* the keys of so many places hold */
	u32 aged; /* and those of so many, until the era ends */
	u32 kept; /* so many ids have not changed since the owner of the trail set this */
	u64 anchors[RPROF_MAX_FRAMES / 64 + 1]; /* a bit for each id that has RPROF_ID_ANCHOR */
	struct rprof_trail_key keys[RPROF_TRAIL_KEYS];
	u64 ids[RPROF_MAX_FRAMES + 1]; /* the outermost is last */
};

/* It starts zeroed. */
struct rprof_seen {
	u64 stamp, era; /* of the latest hit; they are the same if there is no era */
	u64 phase; /* the stamp that it would have in a major GC */
	u64 next; /* what is on a stack now keeps its address under this stamp too */
	u64 foreign_initials; /* bits for first letters that are known to begin no framework's class */
	struct rprof_trail trail;
	/* A set is one cache line. */
	struct rprof_seen_entry sets[RPROF_SEEN_SETS][RPROF_SEEN_WAYS] ____cacheline_aligned;
	/* What shows an entry to be good after a GC, or 0; see method_proof(). */
	u32 proofs[RPROF_SEEN_SETS][RPROF_SEEN_WAYS];
};

/* @cookie is never 0, so an empty entry matches nothing. */
static __always_inline u64 rprof_stamp(u32 cookie, u64 gc_count, u32 gc_mode)
{
	return (u64)cookie << 32 | (u32)(gc_count << 4 | gc_mode << 1);
}

/* Whether the heap object with these flags keeps its address for as long as the era lasts. */
static inline bool rprof_is_old(const struct rprof_vm *vm, u64 flags)
{
	return flags & FL_PROMOTED &&
	       (flags & FL_PROMOTED1 || !(vm->habits & RPROF_HABIT_AGE_IN_FLAGS));
}

/* Finds the stamps for a new @phase; in era.c. */
void rprof_seen_advance(struct rprof_seen *seen, struct rprof_reader *r, u64 phase, u64 gc_count,
			u32 gc_mode);

/* Forked workers share their addresses, so the cookie spreads them over the sets. */
static __always_inline u32 rprof_seen_set(u64 stamp, u64 address, u64 cme)
{
	return ((address + 8 * cme + (stamp >> 32 << 36)) * 0x9e3779b97f4a7c15ULL) >>
	       (64 - RPROF_SEEN_BITS);
}

static __always_inline bool rprof_seen_has_key(const struct rprof_seen_entry *entry, u64 address,
					       u64 cme)
{
	return entry->address == address && entry->cme == cme;
}

/* The entry of a frame that needs no second look, or NULL. */
static __always_inline const struct rprof_seen_entry *rprof_seen_find(const struct rprof_seen *seen,
								      u64 stamp, u64 address,
								      u64 cme)
{
	const struct rprof_seen_entry *entry = seen->sets[rprof_seen_set(stamp, address, cme)];

	rprof_hide(entry);
	if (likely(rprof_seen_has_key(entry, address, cme) &&
		   (entry->stamp == seen->era || entry->stamp == stamp)))
		return entry;
	entry++;
	if (rprof_seen_has_key(entry, address, cme) &&
	    (entry->stamp == seen->era || entry->stamp == stamp))
		return entry;
	return NULL;
}

/* Its id, or 0. */
static __always_inline u64 rprof_seen_id(const struct rprof_seen *seen, u64 stamp, u64 address,
					 u64 cme)
{
	const struct rprof_seen_entry *entry = rprof_seen_find(seen, stamp, address, cme);

	return entry ? entry->id : 0;
}

/* What the cache holds for one key. */
struct rprof_memo {
	u64 id;
	u32 proof;
	bool anonymous;
	bool fresh; /* its stamp has not passed */
	u32 set; /* where it is, or is to go */
};

static __always_inline u32 rprof_seen_home(u64 stamp, u64 address, u64 cme)
{
	const u32 set = rprof_seen_set(stamp, address, cme);

	return address & RPROF_SEEN_CODE ? RPROF_FRAME_SETS + set % RPROF_CODE_SETS : set;
}

/* Whether @entry is the process's for this key, of any age. */
static __always_inline bool rprof_seen_is_own(const struct rprof_seen_entry *entry, u64 stamp,
					      u64 address, u64 cme)
{
	return rprof_seen_has_key(entry, address, cme) && entry->stamp >> 32 == stamp >> 32;
}

static __always_inline bool rprof_seen_is_fresh(const struct rprof_seen *seen, u64 stamp,
						const struct rprof_seen_entry *entry)
{
	const u64 own = entry->stamp & ~RPROF_STAMP_ANONYMOUS;

	return own == seen->era || own == stamp;
}

/* Recalls the process's entry of any age. Without one, the memo has only its set. */
static __always_inline struct rprof_memo rprof_seen_get(const struct rprof_seen *seen, u64 stamp,
							u64 address, u64 cme)
{
	const u32 set = rprof_seen_home(stamp, address, cme);
	const struct rprof_seen_entry *entry = *(seen->sets + set);
	const u32 *proof = *(seen->proofs + set);

	if (!rprof_seen_is_own(entry, stamp, address, cme)) {
		proof++;
		if (!rprof_seen_is_own(++entry, stamp, address, cme))
			return (struct rprof_memo){ .set = set };
	}
	return (struct rprof_memo){
		.id = entry->id,
		.proof = *proof,
		.anonymous = entry->stamp & RPROF_STAMP_ANONYMOUS,
		.fresh = rprof_seen_is_fresh(seen, stamp, entry),
		.set = set,
	};
}

/* The way in @set that is to take this key. */
u32 rprof_seen_make_room(struct rprof_seen *seen, u32 set, u64 stamp, u64 address, u64 cme);

/* If all that @memo rests on is @old, it holds for the era. */
static __always_inline void rprof_seen_put(struct rprof_seen *seen, u64 stamp, u64 address, u64 cme,
					   struct rprof_memo memo, bool old)
{
	struct rprof_seen_entry *ways = *(seen->sets + memo.set);
	const u64 way = ways->stamp ? rprof_seen_make_room(seen, memo.set, stamp, address, cme) : 0;

	stamp = (old ? seen->era : stamp) | (memo.anonymous ? RPROF_STAMP_ANONYMOUS : 0);
	ways[way] = (struct rprof_seen_entry){ address, cme, stamp, memo.id };
	*(*(seen->proofs + memo.set) + way) = memo.proof;
}

#endif
