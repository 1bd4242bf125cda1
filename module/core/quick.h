/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The commonest cases of the commonest operations, for the machine's loop to inline. Each leaves
 * all that it has not been taught to the general code, which also does the teaching.
 */
#ifndef RPROF_CORE_QUICK_H
#define RPROF_CORE_QUICK_H

#include "core/ivar.h"

/* Literals up to this length are compared a word at a time. */
#define QUICK_TEXT 64

/* A thread that is in the interpreter has a live VM, its own ec, and a whole frame. */
static __always_inline bool quick_scope(struct rprof_machine *m, struct rprof_reader *r)
{
	const struct rprof_context *context = m->context;
	const struct rprof_vm *vm = r->vm;
	u64 ec = context->ec, cfp;

	if (!context->at_entry || !context->walker)
		return false;
	if (context->thread_pointer && vm->ec_home != RPROF_EC_DYNAMIC_TLS)
		ec = rprof_load(r, vm->ec_at + (vm->ec_home == RPROF_EC_GLOBAL ?
							0 :
							context->thread_pointer));
	else if (!ec)
		ec = rprof_context_ec(m);
	if (!ec)
		return false;

	cfp = rprof_load(r, ec + vm->layout.ec_cfp);
	m->scope.iseq = rprof_load(r, cfp + vm->layout.cfp_iseq);
	m->scope.ep = rprof_load(r, cfp + vm->layout.cfp_ep);
	m->scope.in_jit = false;
	if (r->failure)
		return false;
	m->scope.cfp = cfp;
	return true;
}

/* SELF or LOCAL. */
static __always_inline void quick_variable(struct rprof_machine *m, struct rprof_reader *r,
					   struct rprof_item *item, const struct rprof_op *op)
{
	u64 address, slot;

	if (op->code == RPROF_OP_SELF) {
		address = m->scope.cfp + r->vm->layout.cfp_self;
	} else {
		slot = rprof_recall(m, rprof_op_text(m, op), m->scope.iseq);
		if (unlikely(slot - 1 >= (u16)~0U || m->scope.in_jit)) {
			rprof_local(m, item, op);
			return;
		}
		address = m->scope.ep - 8 * slot;
	}
	rprof_set_value(m, item, rprof_load(r, address));
}

static __always_inline bool quick_ivar(struct rprof_machine *m, struct rprof_reader *r,
				       struct rprof_item *item, const struct rprof_op *op)
{
	const u64 object = item->word;
	u64 flags, answer;

	if (item->type != RPROF_T_HEAP)
		return false;
	flags = rprof_load(r, object);
	if ((flags & T_MASK) != T_OBJECT)
		return false;
	answer = rprof_recall(m, rprof_op_text(m, op) + 1, rprof_route_key(r, object, flags));
	if (!answer)
		return false;
	rprof_set_ivar(m, item, rprof_follow_route(r, object, (union rprof_route){ ~answer }));
	return true;
}

/* Compares an object with a literal in ASCII, whose text is padded to whole words. */
static __always_inline bool quick_string(struct rprof_machine *m, struct rprof_reader *r,
					 u64 string, const struct rprof_op *op, bool *same)
{
	const u64 *words = (const u64 *)rprof_op_text(m, op);
	const u64 flags = rprof_load(r, string);
	struct rprof_bytes bytes;
	u64 difference = 0;

	if ((flags & T_MASK) != T_STRING || RUBY_ENCODING(flags) > ENCINDEX_US_ASCII ||
	    rprof_recall(m, rprof_ops[RPROF_OP_EQ].name, rprof_load(r, string + RBASIC_KLASS)) !=
		    RPROF_FACT_YES)
		return false;

	bytes = rprof_string_bytes(r, string, flags);
	*same = false;
	if (bytes.len != op->len)
		return true;
	if (bytes.address % 8 || bytes.len > QUICK_TEXT)
		return false;

	for (; bytes.len >= 8; bytes.len -= 8, bytes.address += 8)
		difference |= rprof_load(r, bytes.address) ^ *words++;
	if (bytes.len)
		difference |= (rprof_load(r, bytes.address) ^ *words) << (64 - 8 * bytes.len);
	*same = !difference;
	return true;
}

/* For each of EQ to GE, the bits of the orders for which it is true. */
#define ORDERS(code, less, same, more)                                        \
	(((less) << RPROF_LESS | (same) << RPROF_SAME | (more) << RPROF_MORE) \
	 << 4 * (RPROF_OP_##code - RPROF_OP_EQ))
#define TRUE_ORDERS                                                                              \
	(ORDERS(EQ, 0, 1, 0) | ORDERS(NE, 1, 0, 1) | ORDERS(LT, 1, 0, 0) | ORDERS(LE, 1, 1, 0) | \
	 ORDERS(GT, 0, 0, 1) | ORDERS(GE, 0, 1, 1))

static __always_inline bool quick_compare(struct rprof_machine *m, struct rprof_reader *r,
					  struct rprof_item *item, const struct rprof_op *op)
{
	bool same;

	if (op->type == RPROF_T_INTEGER && item->type == RPROF_T_INTEGER) {
		const u32 order =
			((s64)item->word >= (s64)op->word) + ((s64)item->word > (s64)op->word);

		rprof_set_boolean(item, TRUE_ORDERS >> (4 * (op->code - RPROF_OP_EQ) + order) & 1);
		return true;
	}

	if (op->code > RPROF_OP_NE)
		return false;
	if (op->type >= RPROF_T_NIL && op->type <= RPROF_T_TRUE)
		same = item->type == op->type;
	else if (op->type != RPROF_T_STRING || !op->word || item->type != RPROF_T_HEAP ||
		 !quick_string(m, r, item->word, op, &same))
		return false;
	rprof_set_boolean(item, same == (op->code == RPROF_OP_EQ));
	return true;
}

#endif
