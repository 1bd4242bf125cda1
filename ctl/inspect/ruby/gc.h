/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether the GC is running, and where it notes why it ran. */
#ifndef RPROF_INSPECT_RUBY_GC_H
#define RPROF_INSPECT_RUBY_GC_H

#include "ruby/reader.h"

bool gc_is_running(struct rprof_reader *r);

/* The address of objspace->profile.latest_gc_info, or 0. */
u64 gc_find_reason(struct rprof_reader *r);

#endif
