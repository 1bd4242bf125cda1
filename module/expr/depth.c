// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Walks the Ruby stack for an expression, and counts its frames. */
#include "expr/item.h"

u64 rprof_ec_to_walk(struct rprof_machine *m)
{
	if (!m->context->walker)
		rprof_give_up(m, RPROF_WHY_NO_VM);
	return rprof_context_ec(m);
}

void rprof_walk_once(struct rprof_machine *m, u64 ec)
{
	struct rprof_context *context = m->context;

	if (context->walked)
		return;
	context->walked = true;
	context->nr_frames = rprof_walk_trail(context->walker, ec);
	context->frames = rprof_trail_ids(&context->walker->seen->trail, context->nr_frames);
}

u32 rprof_depth(struct rprof_machine *m)
{
	struct rprof_context *context = m->context;
	const u64 ec = rprof_ec_to_walk(m);
	u32 depth = 0, i;

	if (!ec)
		return 0;
	rprof_walk_once(m, ec);
	if (context->walker->ring_full)
		rprof_give_up(m, RPROF_WHY_BUDGET);
	if (!rprof_charge(m->reader, context->nr_frames / 8))
		return 0;

	/* Any other mark may stand for more frames than one. */
	for (i = 0; i < context->nr_frames; i++) {
		const u64 id = context->frames[i];

		if (id & RPROF_ID_HASHED)
			depth++;
		else if (id != RPROF_MARK_GC && id != RPROF_MARK_HIDDEN &&
			 id != RPROF_MARK_STARTING)
			rprof_fail(m->reader,
				   id == RPROF_MARK_OMITTED ? RPROF_MARK_OVER_BUDGET : id);
	}
	return depth;
}
