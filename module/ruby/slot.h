/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the allocator's pages, slots and counters. */
#ifndef RPROF_RUBY_SLOT_H
#define RPROF_RUBY_SLOT_H

#include <rprof/alloc.h>

#include "ruby/reader.h"

struct rprof_page {
	u64 body;
	u64 freelist;
	u32 free_slots;
	u32 slot_size;
};

/* These need no VM in the reader. The first two fail it for what is no page, or is in none. */
struct rprof_page rprof_page(struct rprof_reader *r, const struct rprof_allocator *a, u64 page);
u32 rprof_slot_size(struct rprof_reader *r, const struct rprof_allocator *a, u64 object);

/* Of an object that was in the slot: whether it has been freed. Not if that cannot be read. */
bool rprof_slot_is_vacated(struct rprof_reader *r, u64 slot);

/* What to call an object whose second word is not its class; otherwise NULL. */
const char *rprof_hidden_class(u64 flags, u64 klass);

/* The Ractor that @ec belongs to; 0 in Ruby 2, and for an ec of 0. */
u64 rprof_ractor(struct rprof_reader *r, u64 ec);

/* Changes when a sweep begins, which is when the allocator gives up the free slots it holds. */
u64 rprof_sweeps(struct rprof_reader *r);

/* GC.stat(:total_allocated_objects). Fails the reader if the pools are not where @a says. */
u64 rprof_allocated(struct rprof_reader *r, const struct rprof_allocator *a, u64 ractor);

/* With a late pc: whether it is the instruction at @ec's pc that made an object with @flags. */
bool rprof_made_at_pc(struct rprof_reader *r, u64 ec, u64 flags);

#endif
