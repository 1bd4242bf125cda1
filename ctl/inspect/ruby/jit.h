/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the JIT that is at work in a process. */
#ifndef RPROF_INSPECT_RUBY_JIT_H
#define RPROF_INSPECT_RUBY_JIT_H

#include "inspect/ruby/ruby.h"
#include "ruby/reader.h"

/*
 * Brings @jit up to date, unless its blocks are known already. @hint is an iseq that may be compiled,
 * or 0. Returns whether some JIT has compiled anything.
 */
bool jit_find(struct rprof_reader *r, const struct ruby *ruby, u64 hint, struct rprof_jit *jit);

#endif
