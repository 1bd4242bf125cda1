// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A fixed cache from a target's addresses to the ids that were sent for them. */
#include "ruby/seen.h"

u32 rprof_seen_make_room(struct rprof_seen *seen, u32 set, u64 stamp, u64 address, u64 cme)
{
	struct rprof_seen_entry *entry = *(seen->sets + set);
	u32 *proofs = *(seen->proofs + set);

	if (rprof_seen_is_own(entry, stamp, address, cme))
		return 0;
	/*
	 * The older of the two makes room, unless the newer is as fresh as can be. A walk meets its
	 * keys in a cycle, and three that took turns would each be gone when next needed.
	 */
	if (rprof_seen_is_own(entry + 1, stamp, address, cme) ||
	    rprof_seen_is_fresh(seen, seen->stamp, entry))
		return 1;
	entry[1] = entry[0];
	proofs[1] = proofs[0];
	return 0;
}
