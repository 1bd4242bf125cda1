/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells whether a process is still in Ruby's own start. */
#ifndef RPROF_INSPECT_RUBY_START_H
#define RPROF_INSPECT_RUBY_START_H

#include "inspect/ruby/ruby.h"

/* Whether all that comes before a script is Ruby's doing, and not that of a program that embeds it. */
bool start_is_ruby(pid_t pid);

/* For such a program, whose layout is known: whether it has yet to run any code of the user's. */
bool start_is_under_way(struct rprof_memory *memory, const struct ruby *ruby);

#endif
