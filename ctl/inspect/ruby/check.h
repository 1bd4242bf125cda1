/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Checks a layout against a live VM. */
#ifndef RPROF_INSPECT_RUBY_CHECK_H
#define RPROF_INSPECT_RUBY_CHECK_H

#include "ruby/reader.h"

enum check_result {
	CHECK_FAILED,
	CHECK_PLAUSIBLE, /* nothing contradicts it, but no stack shows lines and methods yet */
	CHECK_PROVEN,
};

/*
 * @r reads the VM that @vm describes, and @rational is its class Rational. Completes @vm with what
 * can only be learnt by looking. On failure, *@what names the part that does not fit.
 */
enum check_result check_layout(struct rprof_reader *r, struct rprof_vm *vm, u64 rational,
			       const char **what);

#endif
