// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The series of Ruby: each is the one before it, with its changes. */
#include "base/arch.h"
#include "inspect/layout/layout.h"
#include "inspect/ruby/series.h"
#include "ruby/cruby.h"

#define SERIES(major, minor) RUBY_SERIES(RUBY_VERSION(major, minor, 0))

static const unsigned int known[] = {
	SERIES(2, 6), SERIES(2, 7), SERIES(3, 0), SERIES(3, 1),
	SERIES(3, 2), SERIES(3, 3), SERIES(3, 4), SERIES(4, 0),
};

static const struct series oldest = {
	.habits = RPROF_HABIT_EARLY_FRAMES | RPROF_HABIT_SLEEPY_AUTOLOAD | RPROF_HABIT_ST_LOCALS |
		  RPROF_HABIT_AGE_IN_FLAGS,
	.thread_has_conds = true,
	.allocator = { .nr_pools = 1,
		       .page_slot_size = RPROF_ABSENT,
		       .counter = 8,
		       .late_pc = true },
	.page_shift = 14,
	.page_start = 24,
	.page_flags = 8,
	.hash_default = RHASH_OLD_IFNONE,
	.hash_pair_words = 3,
	.array_root_flag = FL_USER(5),
	.transient_array_flag = FL_USER(13),
	.struct_len_mask = FL_USER(3) - FL_USER(1),
	.fiber_self = 8,
	.match_regexp = 32,
	.io_fd = 8,
	.global_trace = 40,
	.next_mutex = 8,
	.method_words = 4,
};

static void advance(struct series *s, unsigned int number)
{
	s->untested = number == SERIES(3, 0);
	switch (number) {
	case SERIES(2, 7):
		s->compacts = true;
		s->moved_destination = 8;
		s->hash_default = RHASH_IFNONE;
		s->hash_pair_words = 2;
		s->fiber_self = 16;
		break;
	case SERIES(3, 0):
		s->habits &= ~(RPROF_HABIT_EARLY_FRAMES | RPROF_HABIT_ST_LOCALS);
		s->moved_destination = 16;
		s->ractor_queue = 88;
		s->basket_size = 24;
		s->basket_type = 4;
		s->basket_message = 8;
		s->io_fd = 16;
		s->global_trace = 48;
		s->cache_counts = 1;
		break;
	case SERIES(3, 1):
		s->allocator.page_slot_size = 0;
		s->page_start = 32;
		s->page_flags = 12;
		break;
	case SERIES(3, 2):
		s->habits &= ~RPROF_HABIT_SLEEPY_AUTOLOAD;
		s->thread_has_conds = false;
		s->allocator.nr_pools = 5;
		s->page_shift = 16;
		s->page_flags = 8;
		s->array_root_flag = FL_USER(12);
		s->method_words = 5;
		s->cache_counts = 4;
		break;
	case SERIES(3, 3):
		s->habits &= ~RPROF_HABIT_AGE_IN_FLAGS;
		s->habits |= RPROF_HABIT_INLINE_HASHES | RPROF_HABIT_SILENT_QUEUE |
			     RPROF_HABIT_TIDY_JIT;
		s->allocator.counter = 64;
		s->allocator.pool_sizeof = 224;
		s->allocator.pool_slot_size = 16;
		s->allocator.late_pc = false;
		s->allocator.shares_threads = true;
		s->page_flags = 12;
		s->hash_default = RHASH_INLINE_IFNONE;
		s->transient_array_flag = 0;
		s->struct_len_mask = FL_USER(8) - FL_USER(1);
		s->ractor_queue = 48;
		s->basket_size = 32;
		s->basket_type = 0;
		s->basket_message = 16;
		s->match_regexp = 24;
		s->complex_st_tables = true;
		s->declared_marking = true;
		s->weak_call_caches = true;
		break;
	case SERIES(3, 4):
		s->habits &= ~RPROF_HABIT_TIDY_JIT;
		s->habits |= RPROF_HABIT_COUNTED_BLOCKS | RPROF_HABIT_MERGED_CLAUSES;
		s->allocator.counter = 52;
		s->allocator.pool_sizeof = 144;
		s->allocator.pool_slot_size = 20;
		s->page_start = 40;
		s->darray_pages = true;
		s->vm_has_address_list = true;
		s->ec_keeps_stack_end = true;
		break;
	case SERIES(4, 0):
		s->hides_internals = true;
		s->allocator.pool_sizeof = 152;
		s->allocator.pool_slot_size = 12;
		s->allocator.cache_counter = 24;
		s->allocator.cache_sizeof = 24;
		s->ractor_queue = 56;
		s->basket_size = 0;
		s->next_mutex = 16;
		s->cache_objects = true;
		s->typed_data_flag = true;
		s->renumbered_imemos = true;
		s->field_objects = true;
		break;
	}
}

struct series series_of(unsigned int version)
{
	struct series series = oldest;

	for (size_t i = 0; i < ARRAY_SIZE(known) && known[i] <= RUBY_SERIES(version); i++) {
		advance(&series, known[i]);
		series.listed = known[i] == RUBY_SERIES(version);
	}
	/* The queue follows a mutex, whose size is left out above. */
	series.ractor_queue += RPROF_MUTEX_SIZEOF(false);
	series.allocator.page_bytes = 1U << series.page_shift;
	return series;
}
