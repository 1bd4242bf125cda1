/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the blocks by which YJIT's code enters a method. */
#ifndef RPROF_INSPECT_RUBY_ENTRIES_H
#define RPROF_INSPECT_RUBY_ENTRIES_H

#include "inspect/ruby/method.h"

/* Each call passes one of them, or else is interpreted. Needs the blocks of @found's JIT. */
void entries_find(struct rprof_reader *r, const struct method *method,
		  struct rprof_found_method *found);

#endif
