/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What can be seen of a binary's allocator, and where. */
#ifndef RPROF_INSPECT_RUBY_ALLOC_H
#define RPROF_INSPECT_RUBY_ALLOC_H

#include "inspect/code/alloc_points.h"
#include "inspect/ruby/ruby.h"

struct allocator {
	struct rprof_allocator layout;
	struct alloc_points points;
	bool compacts;
};

/* Studies each binary once. */
const struct allocator *allocator_of(struct binary *binary);

/* Whether the VM's count of objects can be read in this process. */
bool allocator_counts(const struct allocator *allocator, const struct ruby *ruby);

#endif
