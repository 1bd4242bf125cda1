/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the VM's table of the instance variables that have no room in their objects. */
#ifndef RPROF_INSPECT_RUBY_GENERIC_H
#define RPROF_INSPECT_RUBY_GENERIC_H

#include "inspect/ruby/ruby.h"

struct rprof_memory;

/* The address of that st_table, or 0. @ruby has its layout. */
uint64_t generic_find_table(struct rprof_memory *memory, const struct ruby *ruby);

#endif
