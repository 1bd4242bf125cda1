// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers an expression's questions about the whole Ruby stack. */
#include "expr/item.h"
#include "ruby/frame.h"
#include "ruby/owner.h"

static u64 ec_to_walk(struct rprof_machine *m)
{
	if (!m->context->walker)
		rprof_give_up(m, RPROF_WHY_NO_VM);
	return rprof_context_ec(m);
}

/* Whether @cme is that of "Foo#bar", "Foo.bar" or, whoever owns it, "bar". */
static bool is_method(struct rprof_machine *m, u64 cme, const char *label, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const u64 id = rprof_word(r, rprof_word(r, cme + l->me_def) + l->def_id);
	struct rprof_owner owner = {};
	struct rprof_item name;
	u32 at = len;
	bool same;

	while (at && label[at - 1] != '#' && label[at - 1] != '.')
		at--;
	same = rprof_is_named(m, rprof_id_serial(id), label + at, len - at);
	if (same && at) {
		owner = rprof_owner(r, rprof_word(r, cme + l->me_owner));
		same = owner.name && owner.singleton == (label[at - 1] == '.');
	}
	if (same && at) {
		rprof_set_string(m, &name, RPROF_T_CLASS, owner.name);
		same = rprof_spells(m, &name, label, at - 1);
	}

	if (!owner.anonymous)
		rprof_remember(m, label, cme, same ? RPROF_FACT_YES : RPROF_FACT_NO);
	return same;
}

/* A block has its method's entry too, even when that method has long returned. */
static bool is_call(u64 flags)
{
	const u64 magic = flags & VM_FRAME_MAGIC_MASK;

	return magic == VM_FRAME_MAGIC_METHOD || magic == VM_FRAME_MAGIC_CFUNC ||
	       flags & VM_FRAME_FLAG_BMETHOD;
}

/* This needs no lines and no other names, so it is cheaper than a walk, and sends nothing. */
bool rprof_within(struct rprof_machine *m, const struct rprof_op *op)
{
	const char *label = rprof_op_text(m, op);
	struct rprof_reader *r = m->reader;
	const u64 ec = ec_to_walk(m);
	const struct rprof_layout *l;
	struct rprof_stack stack;
	u64 cfp;

	if (!ec)
		return false;
	l = rprof_layout(m);
	stack = rprof_whole_frames(m->context->walker, ec);

	for (cfp = stack.cfp; cfp < stack.end && rprof_charge(r, 1); cfp += l->cfp_sizeof) {
		const u64 ep = rprof_load(r, cfp + l->cfp_ep);
		const u64 cme = is_call(rprof_load(r, ep)) ? rprof_cme(r, ep) : 0;
		u64 answer;

		if (cme <= RPROF_CME_UNKNOWN)
			continue;
		answer = rprof_recall(m, label, cme);
		if (answer ? answer == RPROF_FACT_YES : is_method(m, cme, label, op->len))
			return true;
	}
	return false;
}

u32 rprof_depth(struct rprof_machine *m)
{
	struct rprof_context *context = m->context;
	const u64 ec = ec_to_walk(m);
	u32 depth = 0, i;

	if (!ec)
		return 0;
	if (!context->walked)
		context->nr_frames = rprof_walk(context->walker, ec, context->frames);
	context->walked = true;
	if (context->walker->ring_full)
		rprof_give_up(m, RPROF_WHY_BUDGET);
	if (!rprof_charge(m->reader, context->nr_frames / 8))
		return 0;

	/* Any other mark may stand for more frames than one. */
	for (i = 0; i < context->nr_frames; i++) {
		const u64 id = context->frames[i];

		if (id & RPROF_ID_HASHED)
			depth++;
		else if (id != RPROF_MARK_GC)
			rprof_fail(m->reader,
				   id == RPROF_MARK_OMITTED ? RPROF_MARK_OVER_BUDGET : id);
	}
	return depth;
}
