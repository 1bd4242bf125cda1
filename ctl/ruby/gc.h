/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where the GC notes why it ran. */
#ifndef RPROF_RUBY_GC_H
#define RPROF_RUBY_GC_H

#include "core/reader.h"

/* The address of objspace->profile.latest_gc_info, or 0. */
u64 gc_find_reason(struct rprof_reader *r);

#endif
