/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lists the threads of a VM. */
#ifndef RPROF_INSPECT_RUBY_THREADS_H
#define RPROF_INSPECT_RUBY_THREADS_H

#include "ruby/reader.h"

struct thread_list {
	u64 *threads; /* the caller frees this */
	size_t count;
};

/* Every ractor's threads, the main thread first. Fails @r if the lists make no sense. */
struct thread_list ruby_threads(struct rprof_reader *r);

#endif
