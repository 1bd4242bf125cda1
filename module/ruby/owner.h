/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names the class or module that owns a method. */
#ifndef RPROF_RUBY_OWNER_H
#define RPROF_RUBY_OWNER_H

#include "ruby/reader.h"

struct rprof_owner {
	u64 name; /* a String, or 0 where a label shows no owner */
	bool singleton;
	bool anonymous; /* it has no name, but a constant may yet give it one */
};

struct rprof_owner rprof_owner(struct rprof_reader *r, u64 class);

/* Its rb_classext_t. */
u64 rprof_class_ext(struct rprof_reader *r, u64 class);

#endif
