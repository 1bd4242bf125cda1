/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Put before ruby/walk.c, this makes a module that takes a JIT's stale line for the right one. */
#include "ruby/jit.h"

#define rprof_may_be_in_jit(r, cfp) false
