/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives each resident byte of a process to whichever part claims it first. */
#ifndef RPROF_INSPECT_HEAP_CLAIMS_H
#define RPROF_INSPECT_HEAP_CLAIMS_H

#include "inspect/heap/mappings.h"
#include "lib/heap_format.h"

/* Of one mapping. That of a file has no pages, and nothing in it can be claimed. */
struct account {
	u32 *unclaimed; /* bytes, by page */
	u64 claimed;
};

struct claims {
	struct mappings mappings;
	struct account *accounts;
	u64 parts[NR_RESIDENT_PARTS];
	u64 resident;
};

/* Close it either way. It reads the pagemap anyway, so it also finds the @runs to read ahead. */
bool claims_open(struct claims *claims, pid_t pid, struct memory_runs *runs);
void claims_close(struct claims *claims);

/* A page is known only by how much of it is left, so claim what lies within a range before it. */
void claims_take(struct claims *claims, u64 start, u64 end, enum resident_part part);

/* The first page from @start on that is resident and in no part claimed, or else @end. */
u64 claims_next_unclaimed(const struct claims *claims, u64 start, u64 end);

#endif
