/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the sources of method: share: the ways into their method that a target's map lists. */
#ifndef RPROF_SOURCE_ENTRY_H
#define RPROF_SOURCE_ENTRY_H

#include "source/source.h"

/* NULL if there is none. Needs what rprof_space_of() does. */
static inline const struct rprof_entry *rprof_entry_of(const struct rprof_target *target, u32 event,
						       u64 address)
{
	const struct rprof_space *space = rprof_space_of(target);
	u32 i;

	for (i = 0; space && i < space->map->nr_entries; i++)
		if (space->map->entries[i].event == event &&
		    space->map->entries[i].address == address)
			return &space->map->entries[i];
	return NULL;
}

/* The definition of the method whose call the frame at @cfp is, or 0. */
static inline u64 rprof_definition_of(struct rprof_reader *r, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 cme = rprof_word(r, rprof_word(r, cfp + l->cfp_ep) + ENV_ME_CREF);

	return (rprof_flags(r, cme) & IMEMO_MASK) == IMEMO_MENT ? rprof_word(r, cme + l->me_def) :
								  0;
}

#endif
