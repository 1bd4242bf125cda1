// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the running Thread and Fiber, and the variables of Thread#[], which are the Fiber's own. */
#include "expr/item.h"

/* Gives up, and returns 0, if the layout lacks the @member. */
static u64 member_of(struct rprof_machine *m, u64 structure, u32 member)
{
	if (member == RPROF_ABSENT)
		rprof_give_up(m, RPROF_WHY_UNKNOWN);
	return m->reader->failure ? 0 : rprof_load(m->reader, structure + member);
}

/* See threadptr_local_aref() in thread.c. */
static void push_local(struct rprof_machine *m, struct rprof_item *item, u64 ec,
		       const struct rprof_op *op)
{
	const u64 table = member_of(m, ec, rprof_layout(m)->ec_storage);
	const char *name = rprof_op_text(m, op);
	const u64 at = m->reader->vm->habits & RPROF_HABIT_ST_LOCALS ?
			       rprof_in_st_table(m, table, name, op->len) :
			       rprof_in_id_table(m, table, name, op->len);

	if (at)
		rprof_set_value(m, item, rprof_load(m->reader, at));
}

/* A thread's first fiber gets its object only when somebody asks; see fiber_current() in cont.c. */
static void push_fiber(struct rprof_machine *m, struct rprof_item *item, u64 ec, bool may_be_nil)
{
	const u64 fiber = member_of(m, ec, rprof_layout(m)->ec_fiber);
	const u64 self = fiber ? member_of(m, fiber, m->reader->vm->fiber_self) : 0;

	if (self)
		rprof_set_value(m, item, self);
	else if (!may_be_nil)
		rprof_give_up(m, RPROF_WHY_LAZY);
}

void rprof_current(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	const u64 ec = rprof_ec_to_walk(m);

	item->type = RPROF_T_NIL;
	if (!ec)
		rprof_give_up(m, RPROF_WHY_NO_FRAME);
	else if (op->code == RPROF_OP_FIBER_LOCAL)
		push_local(m, item, ec, op);
	else if (op->code == RPROF_OP_CURRENT_FIBER)
		push_fiber(m, item, ec, op->word);
	else
		rprof_set_value(m, item,
				member_of(m, member_of(m, ec, rprof_layout(m)->ec_thread),
					  rprof_layout(m)->thread_self));
}
