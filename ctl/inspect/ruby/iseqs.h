/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds some of a live process's bytecode, and by that its interpreter. */
#ifndef RPROF_INSPECT_RUBY_ISEQS_H
#define RPROF_INSPECT_RUBY_ISEQS_H

#include "inspect/ruby/ruby.h"
#include "ruby/reader.h"

/* Returns true to stop. */
typedef bool iseq_visitor(struct rprof_reader *r, u64 iseq, void *data);

/* Visits those on the threads' stacks, and then the methods of named classes, each with its blocks. */
void iseqs_visit(struct rprof_reader *r, const struct ruby *ruby, iseq_visitor *visit, void *data);

/* In the process's addresses. They are empty if its bytecode is not direct-threaded. */
struct rprof_landmarks ruby_landmarks(struct rprof_reader *r, const struct ruby *ruby);

#endif
