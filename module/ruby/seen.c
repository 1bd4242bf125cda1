// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A fixed cache from a target's addresses to the ids that were sent for them. */
#include "ruby/seen.h"

static bool is_fresh(const struct rprof_seen *seen, u64 stamp, const struct rprof_seen_entry *entry)
{
	const u64 own = entry->stamp & ~RPROF_STAMP_ANONYMOUS;

	return own == seen->era || own == stamp;
}

static u32 find_set(u64 stamp, u64 address, u64 cme)
{
	u32 set = rprof_seen_set(stamp, address, cme);

	return address & RPROF_SEEN_CODE ? RPROF_FRAME_SETS + set % RPROF_CODE_SETS : set;
}

static __always_inline int find_way(const struct rprof_seen_entry *set, u64 stamp, u64 address,
				    u64 cme)
{
	int way;

	for (way = 0; way < RPROF_SEEN_WAYS; way++)
		if (set[way].address == address && set[way].cme == cme &&
		    set[way].stamp >> 32 == stamp >> 32)
			return way;
	return -1;
}

struct rprof_memo rprof_seen_get(const struct rprof_seen *seen, u64 stamp, u64 address, u64 cme)
{
	u32 set = find_set(stamp, address, cme);
	int way = find_way(seen->sets[set], stamp, address, cme);
	const struct rprof_seen_entry *entry;

	if (way < 0)
		return (struct rprof_memo){};

	entry = &seen->sets[set][way];
	return (struct rprof_memo){
		.id = entry->id,
		.proof = seen->proofs[set][way],
		.anonymous = entry->stamp & RPROF_STAMP_ANONYMOUS,
		.old = entry->stamp & RPROF_STAMP_ERA << 1,
		.fresh = is_fresh(seen, stamp, entry),
	};
}

void rprof_seen_put(struct rprof_seen *seen, u64 stamp, u64 address, u64 cme,
		    struct rprof_memo memo)
{
	u32 set = find_set(stamp, address, cme);
	int way = find_way(seen->sets[set], stamp, address, cme);

	/*
	 * The older of the two makes room, unless the newer is as fresh as can be. A walk meets its
	 * keys in a cycle, and three that took turns would each be gone when next needed.
	 */
	if (way < 0 && seen->sets[set][0].stamp && is_fresh(seen, stamp, seen->sets[set])) {
		way = 1;
	} else if (way < 0) {
		seen->sets[set][1] = seen->sets[set][0];
		seen->proofs[set][1] = seen->proofs[set][0];
		way = 0;
	}
	seen->sets[set][way] = (struct rprof_seen_entry){
		.address = address,
		.cme = cme,
		.stamp = (memo.old ? seen->era : stamp) |
			 (memo.anonymous ? RPROF_STAMP_ANONYMOUS : 0),
		.id = memo.id,
	};
	seen->proofs[set][way] = memo.proof;
}
