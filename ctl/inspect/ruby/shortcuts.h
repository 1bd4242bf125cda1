/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which methods the VM runs without calling them. */
#ifndef RPROF_INSPECT_RUBY_SHORTCUTS_H
#define RPROF_INSPECT_RUBY_SHORTCUTS_H

#include "inspect/ruby/method.h"

/* RPROF_TRAIT_BYPASSED, RPROF_TRAIT_INLINED or 0, for a process that has this @jit. */
u32 method_shortcuts(struct rprof_reader *r, const struct method *method,
		     const struct rprof_jit *jit);

#endif
