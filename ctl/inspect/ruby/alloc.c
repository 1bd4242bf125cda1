// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What can be seen of a binary's allocator, and where. */
#include <stdlib.h>

#include "inspect/ruby/alloc.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/series.h"
#include "ruby/slot.h"

static void study(const struct binary *binary, struct allocator *allocator)
{
	const struct series series = series_of(binary->version_number);

	allocator->layout = series.allocator;
	allocator->compacts = series.compacts;
	allocator->points = alloc_points_find(binary->file, series.moved_destination);
	allocator->layout.page_free_slots = allocator->points.page_free_slots;
	allocator->layout.page_freelist = allocator->points.page_freelist;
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
