/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A subject's memory, seen through an input's patches.
 *
 * A patch names a read by its number, and not by its address. So each one lands on something that
 * the code under test looks at, even where an earlier one has led it, and in any process.
 */
#ifndef RPROF_FUZZ_DAMAGE_H
#define RPROF_FUZZ_DAMAGE_H

#include "subject.h"

extern struct rprof_memory damaged_memory;

/* A body is a count, that many patches, and a rest, which this returns. */
struct bytes damage_load(const struct subject *subject, struct bytes body);

/* Undoes all, and counts reads from 0. */
void damage_restart(void);

/* What has been done stays, and nothing more changes. Returns how many words differ. */
u32 damage_freeze(void);

/* Lets @address hold @word. */
void damage_set(u64 address, u64 word);

/* pread() of this descriptor, which is the subject's memory, sees what has been done too. */
void damage_file(int fd);

/* Applies the patches that are for a table of ours, whose items have @width bytes. */
void damage_table(void *table, size_t size, size_t width);

/* The work since the last call, in the units of a reader's budget. */
u64 damage_cost(void);

/* Mutators for bodies: of patches to memory, and of those to a table too. */
size_t mutate_memory(u8 *body, size_t len, size_t room);
size_t mutate_table(u8 *body, size_t len, size_t room);

#endif
