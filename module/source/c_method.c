// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A call of one method that is written in C: a uprobe on its function.
 *
 * Many methods share a function, and C code calls it too. So a hit counts only if the innermost
 * frame is that method's, and has the receiver that the function got.
 */
#include "source/entry.h"
#include "source/uprobe.h"

/* As in rb_define_method(). */
#define ARITY_ARGV (-1)
#define ARITY_ARRAY (-2)

/* Stores the first Ruby arguments, and returns the receiver. */
static u64 read_call(struct rprof_reader *r, struct pt_regs *regs, int arity,
		     u64 values[RPROF_NR_ARGS], u32 *count)
{
	struct rprof_values list = {};
	u64 args[RPROF_NR_ARGS];
	u32 i;

	rprof_call_args(regs, args);
	if (arity == ARITY_ARGV) {
		list = (struct rprof_values){ args[1], (u32)args[0] };
	} else if (arity == ARITY_ARRAY) {
		list = rprof_array(r, args[1]);
	} else {
		/* The receiver has taken a register, so the last may have been pushed. */
		*count = min_t(u32, arity, RPROF_NR_ARGS);
		memcpy(values, args + 1, sizeof(args) - sizeof(*args));
		if (*count == RPROF_NR_ARGS && !rprof_seventh_arg(regs, &values[*count - 1]))
			values[*count - 1] = rprof_word(r, values[*count - 1]);
		return args[0];
	}
	*count = min_t(u64, list.count, RPROF_NR_ARGS);
	for (i = 0; i < *count; i++)
		values[i] = rprof_word(r, list.address + 8ULL * i);
	return arity == ARITY_ARGV ? args[2] : args[0];
}

/* If so, gives the context its receiver, and the arguments that it has stored in @values. */
static bool is_call(struct rprof_hit *hit, u64 values[RPROF_NR_ARGS])
{
	const struct rprof_entry *entry = rprof_entry_of(hit->target, hit->source->event, 0);
	struct rprof_context *context = &hit->context;
	struct rprof_reader *r = &hit->walker.reader;
	const struct rprof_layout *l;
	bool same;
	u64 cfp;

	if (!entry || !rprof_hit_ec(hit))
		return false;
	l = &r->vm->layout;
	cfp = rprof_word(r, context->ec + l->ec_cfp);
	same = rprof_definition_of(r, cfp) == entry->definition &&
	       read_call(r, hit->regs, entry->arity, values, &context->nr_values) ==
		       rprof_word(r, cfp + l->cfp_self);
	context->c_frame = cfp;
	context->args = values;
	return !rprof_recover(r) && same;
}

static void c_method_hit(struct rprof_hit *hit)
{
	u64 values[RPROF_NR_ARGS];

	hit->role = container_of(hit->source, struct rprof_uprobe, source)->role;
	rprof_uprobe_note(hit, hit->role != RPROF_ROLE_END && is_call(hit, values));
}

const struct rprof_source_ops rprof_c_method_ops = {
	.size = sizeof(struct rprof_uprobe),
	RPROF_UPROBE_OPS,
	.hit = c_method_hit,
};
