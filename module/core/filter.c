// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stack machine's loop. It relies on all that rprof_verify() checks. */
#include "core/item.h"

/*
 * The reads that one run may spend, half of what a walk may: enough to search a Hash of 20,000
 * keys, or a String of 300 KiB.
 */
#define RUN_BUDGET 131072

enum outcome {
	REJECTED,
	KEPT,
	SUSPENDED, /* at an operation that needs the Ruby stack */
};

/* Leaves the expression that has failed at @op. Returns its last operation. */
static noinline const struct rprof_op *abandon(struct rprof_machine *m, const struct rprof_op *op)
{
	while (op->code != RPROF_OP_EMIT && op->code != RPROF_OP_REQUIRE &&
	       op->code != RPROF_OP_END)
		op++;
	if (op->code == RPROF_OP_EMIT)
		rprof_emit(m, m->stack);
	else
		rprof_note_unreadable(m);
	return op;
}

static enum outcome run(struct rprof_machine *m)
{
	const struct rprof_op *const ops = m->program->ops;
	const struct rprof_reader *r = m->reader;
	const struct rprof_op *op = m->op;
	struct rprof_item *top = m->top;

	for (;; op++) {
		if (unlikely(r->failure)) {
			op = abandon(m, op);
			if (op->code != RPROF_OP_EMIT)
				return REJECTED;
			top = m->stack;
			continue;
		}

		switch (op->code) {
		case RPROF_OP_END:
			return KEPT;
		case RPROF_OP_REQUIRE:
			if (!rprof_truthy(top--))
				return REJECTED;
			break;
		case RPROF_OP_EMIT:
			rprof_emit(m, top--);
			break;
		case RPROF_OP_JUMP:
			op = ops + op->at - 1;
			break;
		case RPROF_OP_UNLESS:
			if (!rprof_truthy(top--))
				op = ops + op->at - 1;
			break;
		case RPROF_OP_AND_THEN:
		case RPROF_OP_OR_ELSE:
			if (rprof_truthy(top) == (op->code == RPROF_OP_OR_ELSE))
				op = ops + op->at - 1;
			else
				top--;
			break;
		case RPROF_OP_IF_NIL:
			if (top->type == RPROF_T_NIL)
				op = ops + op->at - 1;
			break;
		case RPROF_OP_DEPTH:
		case RPROF_OP_WITHIN:
			m->op = op;
			m->top = top;
			return SUSPENDED;
		case RPROF_OP_LITERAL ... RPROF_OP_THREAD:
			rprof_push(m, ++top, op);
			break;
		case RPROF_OP_SELF:
			rprof_self(m, ++top);
			break;
		case RPROF_OP_LOCAL:
			rprof_local(m, ++top, op);
			break;
		case RPROF_OP_IVAR:
			rprof_ivar(m, top, rprof_op_text(m, op), op->len);
			break;
		case RPROF_OP_NOT ... RPROF_OP_CSTRING:
			rprof_unary(m, top, op);
			break;
		default:
			if (op->type)
				rprof_set_literal(m, ++top, op);
			top--;
			rprof_binary(m, op->code, top, top + 1);
		}
	}
}

/* The walker runs from here, on its own budget, and not on top of the loop's frame. */
static noinline void consult_stack(struct rprof_machine *m, u32 *budget)
{
	const struct rprof_op *op = m->op++;
	const u32 own_budget = m->reader->budget;

	m->reader->budget = *budget;
	if (op->code == RPROF_OP_WITHIN)
		rprof_set_boolean(++m->top, rprof_within(m, op));
	else
		rprof_set_integer(++m->top, rprof_depth(m));
	*budget = m->reader->budget;
	m->reader->budget = own_budget;
}

bool rprof_filter(const struct rprof_program *program, struct rprof_context *context)
{
	struct rprof_machine *m = context->machine;
	struct rprof_reader *r = &m->no_vm;
	enum outcome outcome;
	u32 budget;

	if (context->walker) {
		r = &context->walker->reader;
		m->stamp = context->walker->stamp;
	}
	budget = r->budget;
	r->budget = RUN_BUDGET;

	context->values_size = 0;
	context->unreadable = 0;
	m->context = context;
	m->program = program;
	m->reader = r;
	m->scope.cfp = 0;
	m->op = program->ops;
	m->top = m->stack;
	while ((outcome = run(m)) == SUSPENDED)
		consult_stack(m, &budget);

	r->budget = budget;
	return outcome == KEPT;
}
