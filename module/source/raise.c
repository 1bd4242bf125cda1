// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An exception: a uprobe on setup_exception(ec, tag, exception, cause) in eval.c, and one at each
 * place where the VM throws one without that.
 */
#include <linux/ptrace.h>

#include "source/uprobe.h"

#define EXCEPTION_ARG 2

struct throw_point {
	struct rprof_uprobe uprobe;
	u16 reg;
};

static void sample_exception(struct rprof_hit *hit, u64 exception)
{
	const struct rprof_field fields[] = {
		{ RPROF_FIELD_CLASS_OF, .word = exception },
		{ RPROF_FIELD_MESSAGE_OF, .word = exception },
		{ RPROF_FIELD_VALUE, .word = exception },
	};

	hit->walker.pc_is_saved = true;
	rprof_sample_fields(hit, fields, ARRAY_SIZE(fields));
}

static void raise_hit(struct rprof_hit *hit)
{
	u64 args[RPROF_NR_ARGS];

	rprof_call_args(hit->regs, args);
	sample_exception(hit, args[EXCEPTION_ARG]);
}

const struct rprof_source_ops rprof_raise_ops = {
	.size = sizeof(struct rprof_uprobe),
	RPROF_UPROBE_OPS,
	.hit = raise_hit,
};

static struct throw_point *to_throw(const struct rprof_source *source)
{
	return container_of(source, struct throw_point, uprobe.source);
}

static void throw_hit(struct rprof_hit *hit)
{
	sample_exception(hit, regs_get_register(hit->regs, 8 * to_throw(hit->source)->reg));
}

static int throw_arm(struct rprof_source *source, struct rprof_request *request)
{
	to_throw(source)->reg = request->point.reg;
	return rprof_uprobe_arm(source, request);
}

const struct rprof_source_ops rprof_throw_ops = {
	.size = sizeof(struct throw_point),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(POINT),
	/* It has no price, which would be charged for the event's other hits too. */
	.arm = throw_arm,
	.disarm = rprof_uprobe_disarm,
	.sync = compat_uprobe_sync,
	.release = rprof_uprobe_release,
	.hit = throw_hit,
};
