// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stack machine's loop. It relies on all that rprof_verify() checks. */
#include "expr/item.h"

/*
 * The reads that one run may spend, half of what a walk may: enough to search a Hash of some 15,000
 * short keys, or a String of 300 KiB. A key takes two reads, and more if its text is compared.
 */
#define RUN_BUDGET 131072

enum outcome {
	REJECTED,
	KEPT,
	SUSPENDED, /* at an operation that needs the Ruby stack, or at a RETURN */
};

/*
 * Whether @op covers the operation before @next, which has failed and left its item at @top. That
 * item is dropped, whatever a program says. A run that has spent its budget is not rescued, so that
 * the reads which are not paid for stay few.
 */
static bool rescues(const struct rprof_machine *m, const struct rprof_op *op,
		    const struct rprof_op *next, const struct rprof_item *top)
{
	return op->code == RPROF_OP_RESCUE && RPROF_RESCUE_FIRST(op) < next - m->program->ops &&
	       RPROF_RESCUE_DEPTH(op) <= top - m->stack && m->reader->budget &&
	       m->reader->failure != RPROF_MARK_OVER_BUDGET;
}

/* Leaves what has failed before @next. Returns its RESCUE, or its expression's last operation. */
static noinline const struct rprof_op *abandon(struct rprof_machine *m, const struct rprof_op *next,
					       const struct rprof_item *top)
{
	const struct rprof_op *op = next;

	while (op->code != RPROF_OP_EMIT && op->code != RPROF_OP_REQUIRE &&
	       op->code != RPROF_OP_END && op->code != RPROF_OP_RETURN &&
	       !rescues(m, op, next, top))
		op++;
	if (op->code == RPROF_OP_RESCUE) {
		rprof_recover(m->reader);
		m->why = RPROF_WHY_NONE;
	} else if (op->code == RPROF_OP_EMIT) {
		rprof_emit(m, m->stack);
	} else if (op->code != RPROF_OP_RETURN) {
		rprof_note_unreadable(m);
	}
	return op;
}

/* Returns the new top. */
static struct rprof_item *operate(struct rprof_machine *m, const struct rprof_op *op,
				  struct rprof_item *top)
{
	switch (rprof_ops[op->code].form) {
	case RPROF_FORM_PUSH:
		rprof_push(m, ++top, op);
		return top;
	case RPROF_FORM_UNARY:
		rprof_unary(m, top, op);
		return top;
	case RPROF_FORM_BINARY:
		if (op->type)
			rprof_set_literal(m, ++top, op);
		rprof_binary(m, op->code, top - 1, top);
		return top - 1;
	case RPROF_FORM_NAMED:
		rprof_look_up_by_ivar(m, top - 1, top, op);
		return top - 1;
	default:
		rprof_emit(m, top);
		return top - 1;
	}
}

static bool jumps(const struct rprof_op *op, struct rprof_item **top)
{
	if (op->code == RPROF_OP_JUMP || op->code == RPROF_OP_RESCUE)
		return true;
	if (op->code == RPROF_OP_IF_NIL)
		return (*top)->type == RPROF_T_NIL;
	if (op->code == RPROF_OP_UNLESS)
		return !rprof_truthy((*top)--);
	if (rprof_truthy(*top) == (op->code == RPROF_OP_OR_ELSE))
		return true;
	--*top;
	return false;
}

/* Goes on from *@at, and leaves it at the operation for which it is suspended. */
static enum outcome run(struct rprof_machine *m, const struct rprof_op **at,
			struct rprof_item **at_top)
{
	const struct rprof_op *op = *at;
	struct rprof_item *top = *at_top;

	for (;; op++) {
		const enum rprof_opcode code = op->code;

		if (unlikely(m->reader->failure)) {
			op = abandon(m, op, top);
			if (op->code == RPROF_OP_RESCUE)
				top = m->stack + RPROF_RESCUE_DEPTH(op) - 1;
			else if (op->code == RPROF_OP_EMIT)
				top = m->stack;
			else
				return REJECTED;
		} else if (code == RPROF_OP_REQUIRE) {
			if (!rprof_truthy(top--))
				return REJECTED;
		} else if (code == RPROF_OP_END) {
			return KEPT;
		} else if (code >= RPROF_OP_JUMP && code <= RPROF_OP_IF_NIL) {
			if (jumps(op, &top))
				op = m->program->ops + op->at - 1;
		} else if (code < RPROF_OP_DEPTH || code > RPROF_OP_RETURN) {
			top = operate(m, op, top);
		} else {
			*at = op;
			*at_top = top;
			return SUSPENDED;
		}
	}
}

/* Reads the stack on the walker's own @budget, and returns what is left of that. */
static noinline u32 consult_stack(struct rprof_machine *m, const struct rprof_op *op,
				  struct rprof_item *answer, u32 budget)
{
	struct rprof_reader *r = m->reader;
	const u32 own_budget = r->budget;

	r->budget = budget;
	if (op->code == RPROF_OP_DEPTH)
		rprof_set_integer(answer, rprof_depth(m));
	else if (op->code == RPROF_OP_LABEL)
		rprof_push_label(m, answer, op->word);
	else if (rprof_within(m, op))
		answer->type = RPROF_T_TRUE;
	else
		answer->type = op->code == RPROF_OP_CALLER ? RPROF_T_NIL : RPROF_T_FALSE;
	budget = r->budget;
	r->budget = own_budget;
	return budget;
}

void rprof_evaluate(struct rprof_machine *m, const struct rprof_op *op, struct rprof_item *value)
{
	struct rprof_item *top = m->stack;

	value->type = RPROF_T_NIL;
	while (run(m, &op, &top) == SUSPENDED) {
		if (op->code == RPROF_OP_RETURN) {
			*value = *top;
			return;
		}
		m->reader->budget = consult_stack(m, op++, ++top, m->reader->budget);
	}
}

/* Returns SUSPENDED if the program needs labels that have yet to be read. */
static __always_inline enum outcome run_program(const struct rprof_program *program,
						struct rprof_context *context)
{
	struct rprof_machine *m = context->machine;
	struct rprof_reader *r = &m->no_vm;
	const struct rprof_op *op = program->ops;
	struct rprof_item *top = m->stack;
	enum outcome outcome;
	u32 budget;

	if (context->walker) {
		r = &context->walker->reader;
		m->stamp = context->walker->stamp;
		m->era = context->walker->seen->era;
	}
	budget = r->budget;
	r->budget = context->walker && context->walker->hurried ? budget : RUN_BUDGET;

	context->values_size = 0;
	context->unreadable = 0;
	context->sought = context->found = 0;
	rprof_machine_begin(m, context, program, r);
	while ((outcome = run(m, &op, &top)) == SUSPENDED && op->code != RPROF_OP_RETURN &&
	       (op->code != RPROF_OP_LABEL || context->labelled))
		budget = consult_stack(m, op++, ++top, budget);

	/* Only a RETURN, which is not meant for an event's program, leaves a failure. */
	if (unlikely(r->failure))
		rprof_note_unreadable(m);
	r->budget = budget;
	return outcome;
}

/* Labels are read on the same machine, so a program that asks for one begins again after that. */
static noinline bool filter_with_labels(const struct rprof_program *program,
					struct rprof_context *context)
{
	rprof_context_ec(context->machine);
	rprof_recover(context->machine->reader);
	rprof_label(context);
	return run_program(program, context) == KEPT;
}

bool rprof_filter(const struct rprof_program *program, struct rprof_context *context)
{
	const enum outcome outcome = run_program(program, context);

	return unlikely(outcome == SUSPENDED) ? filter_with_labels(program, context) :
						outcome == KEPT;
}
