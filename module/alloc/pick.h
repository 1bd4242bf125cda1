/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Picks the objects to record, each with a known chance, whatever the program does.
 *
 * The allocator takes a page's free slots as one list, and hands them out in order. So objects can
 * be picked before they exist, and only those need a trap: a watchpoint on the slot. There is a list
 * for each size of slot, and there are fewer watchpoints. Lists that must share one draw lots for
 * it at each refill, and a winner's objects weigh more by the odds against it.
 *
 * A picker serves one Ractor. Lots between Ractors would be unfair: its samples slow the winner
 * down, so it makes fewer objects before the next draw than a loser does.
 */
#ifndef RPROF_ALLOC_PICK_H
#define RPROF_ALLOC_PICK_H

#include "ruby/slot.h"

/* Picks one at random from each @period in a row, so that no rhythm of the program's can alias. */
struct rprof_stride {
	u32 skip; /* to pass over before the next pick */
	u32 rest; /* that follow that pick in its period */
};

/* The most that a page of 1,638 slots gives at RPROF_MIN_WATCHED_PERIOD is 27. */
#define RPROF_MAX_PICKS 32

struct rprof_list {
	u64 body;
	u64 weight; /* of a pick, while the list is watched */
	u32 slot_size;
	u32 heat; /* the slots that it has had lately */
	struct rprof_stride stride;
	u8 next, count;
	u16 picks[RPROF_MAX_PICKS]; /* from the body */
	u16 links[RPROF_MAX_PICKS]; /* the low bits of where each leads while it is free */
};

struct rprof_picker {
	u64 random;
	u32 period;
	struct rprof_stride stride; /* where every birth is seen */

	u64 sweeps; /* the picks hold for as long as this does */
	u64 aims[RPROF_MAX_AIMS]; /* the words to watch, or 0; may be read without the owner's lock */
	u8 aimed_lists[RPROF_MAX_AIMS];
	u32 nr_lists;
	struct rprof_list lists[RPROF_MAX_POOLS];
};

/* @picker is zeroed. */
void rprof_picker_init(struct rprof_picker *picker, u32 period, u64 seed);

/* For a caller that sees every birth: whether to record this one, at the weight of the period. */
bool rprof_pick_birth(struct rprof_picker *picker);

/* Picks among the page's free slots, and sets up to @nr_aims anew. @sweeps is rprof_sweeps(). */
void rprof_pick_refill(struct rprof_picker *picker, struct rprof_reader *r,
		       const struct rprof_page *page, u32 nr_aims, u64 sweeps);

struct rprof_pick {
	u64 object; /* 0 if there is none yet */
	u64 weight;
	u32 slot_size;
};

/* Which of the aims is at @word, or RPROF_MAX_AIMS. */
u32 rprof_pick_aim(const struct rprof_picker *picker, u64 word);

/* Tells of a write to a watched word, which moves that aim on. */
struct rprof_pick rprof_pick_written(struct rprof_picker *picker, struct rprof_reader *r, u64 word,
				     u64 sweeps);

#endif
