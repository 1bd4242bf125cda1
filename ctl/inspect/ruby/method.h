/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Resolves the name of a method in a live process, as a call would. */
#ifndef RPROF_INSPECT_RUBY_METHOD_H
#define RPROF_INSPECT_RUBY_METHOD_H

#include <rprof/netlink.h>

#include "inspect/ruby/ruby.h"
#include "ruby/reader.h"

/* Zeroed at first. It makes the next search of the same name in the same VM cheap. */
struct method_memo {
	u32 serials[RPROF_MAX_NAME_PARTS];
};

struct method {
	u64 iseq, bytecode;
	u64 call; /* the word that bears the call event */
	u64 definition; /* for one in C or from define_method, whose code others may share */
	u64 function; /* for one in C, in place of the first three */
	s32 arity;
	u64 class; /* that has it */
	char owner[256]; /* if it is not the class that was named */
};

/* Whether the layout has what a search needs. */
bool method_can_find(const struct ruby *ruby);

/* Any other status than METHOD_FOUND leaves in @err what follows "in pid N, ". */
enum method_status method_find(struct rprof_reader *r, const struct ruby *ruby, const char *name,
			       struct method_memo *memo, struct method *method, struct error *err);

#endif
