// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An exception: a uprobe on setup_exception(ec, tag, exception, cause) in eval.c. */
#include "source/uprobe.h"

#define EXCEPTION_ARG 2

static void raise_hit(struct rprof_hit *hit)
{
	struct rprof_field fields[] = {
		{ RPROF_FIELD_CLASS_OF },
		{ RPROF_FIELD_MESSAGE_OF },
		{ RPROF_FIELD_VALUE },
	};
	u64 args[RPROF_NR_ARGS];
	size_t i;

	hit->walker.pc_is_saved = true;
	rprof_call_args(hit->regs, args);
	for (i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i].word = args[EXCEPTION_ARG];
	rprof_sample_fields(hit, fields, ARRAY_SIZE(fields));
}

const struct rprof_source_ops rprof_raise_ops = {
	.size = sizeof(struct rprof_uprobe),
	RPROF_UPROBE_OPS,
	.hit = raise_hit,
};
