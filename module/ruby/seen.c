// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A fixed cache from a target's addresses to the ids that were sent for them. */
#include "ruby/seen.h"

void rprof_seen_store(struct rprof_seen *seen, u64 stamp, u64 address, u64 cme, u64 id, u32 proof)
{
	const u32 set = rprof_seen_home(stamp, address, cme);
	struct rprof_seen_entry *entry = *(seen->sets + set);
	u32 *proofs = *(seen->proofs + set);

	/*
	 * The older of the two makes room, unless the newer is as fresh as can be. A walk meets its
	 * keys in a cycle, and three that took turns would each be gone when next needed.
	 */
	if (!rprof_seen_is_own(entry, stamp, address, cme)) {
		if (rprof_seen_is_own(entry + 1, stamp, address, cme) ||
		    (entry->stamp && rprof_seen_is_fresh(seen, seen->stamp, entry))) {
			entry++;
			proofs++;
		} else if (entry->stamp) {
			entry[1] = entry[0];
			proofs[1] = proofs[0];
		}
	}
	*entry = (struct rprof_seen_entry){ address, cme, stamp, id };
	*proofs = proof;
}
