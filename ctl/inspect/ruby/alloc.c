// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What can be seen of a binary's allocator, and where. */
#include <stdlib.h>

#include "inspect/ruby/alloc.h"
#include "inspect/ruby/memory.h"
#include "ruby/slot.h"

#define KIB 1024

/*
 * From gc.c and, since 3.4, gc/default/default.c: rb_objspace_t, its size pools or heaps, struct
 * heap_page and rb_ractor_newobj_cache_t. The latest series that is not newer than a Ruby counts.
 * The module checks the pools' slot sizes each time that it reads their counters.
 */
static const struct {
	unsigned int since;
	struct rprof_allocator layout;
} series[] = {
	{ 0,
	  { .page_bytes = 16 * KIB,
	    .nr_pools = 1,
	    .page_slot_size = RPROF_ABSENT,
	    .counter = 8,
	    .late_pc = true } },
	{ RUBY_VERSION(3, 1, 0),
	  { .page_bytes = 16 * KIB, .nr_pools = 1, .counter = 8, .late_pc = true } },
	{ RUBY_VERSION(3, 2, 0),
	  { .page_bytes = 64 * KIB, .nr_pools = 5, .counter = 8, .late_pc = true } },
	{ RUBY_VERSION(3, 3, 0),
	  { .page_bytes = 64 * KIB,
	    .nr_pools = 5,
	    .counter = 64,
	    .pool_sizeof = 224,
	    .pool_slot_size = 16 } },
	{ RUBY_VERSION(3, 4, 0),
	  { .page_bytes = 64 * KIB,
	    .nr_pools = 5,
	    .counter = 52,
	    .pool_sizeof = 144,
	    .pool_slot_size = 20 } },
	{ RUBY_VERSION(4, 0, 0),
	  { .page_bytes = 64 * KIB,
	    .nr_pools = 5,
	    .counter = 52,
	    .pool_sizeof = 152,
	    .pool_slot_size = 12,
	    .cache_counter = 24,
	    .cache_sizeof = 24 } },
};

static void study(const struct binary *binary, struct allocator *allocator)
{
	for (size_t i = 0; i < ARRAY_SIZE(series); i++)
		if (series[i].since <= binary->version_number)
			allocator->layout = series[i].layout;

	allocator->points = alloc_points_find(binary->file);
	allocator->layout.page_free_slots = allocator->points.page_free_slots;
	allocator->layout.page_freelist = allocator->points.page_freelist;
	allocator->layout.shares_threads = binary->version_number >= RUBY_VERSION(3, 3, 0);
	allocator->compacts = binary->version_number >= RUBY_VERSION(2, 7, 0);
}

const struct allocator *allocator_of(struct binary *binary)
{
	if (!binary->allocator) {
		binary->allocator = xzalloc(sizeof(*binary->allocator));
		study(binary, binary->allocator);
	}
	return binary->allocator;
}

bool allocator_counts(const struct allocator *allocator, const struct ruby *ruby)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	struct rprof_reader reader;
	bool counts;

	if (!memory)
		return false;
	reader = memory_reader(memory, &ruby->vm);
	counts = rprof_allocated(&reader, &allocator->layout, 0) && !reader.failure;
	memory_close(memory);
	return counts;
}
