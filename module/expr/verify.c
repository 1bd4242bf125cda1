// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks that a program is safe to run, whoever wrote it. */
#include "expr/item.h"

const struct rprof_op_info rprof_ops[RPROF_NR_OPS] = {
#define OPERATION(code, form, name) { RPROF_FORM_##form, name },
#include <rprof/operations.h>
#undef OPERATION
};

/* Forward jumps that have yet to land, beyond what any nesting within the limits needs. */
#define MAX_LANDINGS 128

/* The stack's depth where nothing leads. */
#define UNREACHED (-1)

struct verifier {
	const struct rprof_program *program;
	u32 nr_outputs;
	u32 nr_landings;
	struct {
		u16 at;
		u16 depth;
	} landings[MAX_LANDINGS];
};

static bool names_caller(enum rprof_opcode code)
{
	return code == RPROF_OP_WITHIN || code == RPROF_OP_CALLER;
}

static bool needs_name(enum rprof_opcode code)
{
	return code == RPROF_OP_LOCAL || code == RPROF_OP_IVAR || code == RPROF_OP_IS_A ||
	       code == RPROF_OP_FIBER_LOCAL || code == RPROF_OP_BY_IVAR || names_caller(code);
}

static bool has_its_caller(const struct rprof_program *program, const struct rprof_op *op)
{
	if (op->code == RPROF_OP_SELF || op->code == RPROF_OP_LOCAL)
		return op->word <= program->nr_callers;
	return !names_caller(op->code) || op->word < program->nr_callers;
}

static const char *check_callers(const struct rprof_program *program)
{
	u32 i;

	if (program->nr_callers > RPROF_MAX_CALLERS)
		return "too many callers";
	for (i = 0; i < program->nr_callers; i++)
		if (program->callers[i] >= program->nr_ops ||
		    !names_caller(program->ops[program->callers[i]].code))
			return "a caller without a name";
	return NULL;
}

static const char *check_operands(const struct rprof_program *program, const struct rprof_op *op)
{
	const u32 text_start = sizeof(*program) + program->nr_ops * sizeof(*op);

	if (op->code >= RPROF_NR_OPS)
		return "unknown operation";
	if (op->type > RPROF_T_CLASS)
		return "unknown type of literal";
	if (op->code == RPROF_OP_ARG && op->word >= RPROF_NR_ARGS)
		return "no such argument";
	if (op->code == RPROF_OP_LABEL && op->word >= RPROF_NR_LABELS)
		return "no such label";
	if (!has_its_caller(program, op))
		return "no such caller";
	if (op->code == RPROF_OP_LITERAL && !op->type)
		return "missing literal";
	if (!rprof_is_text(op->type))
		return needs_name(op->code) ? "missing name" : NULL;

	if (op->len > RPROF_MAX_TEXT || op->at % 8 || op->at < text_start ||
	    (u64)op->at + op->len >= program->size)
		return "text out of bounds";
	return ((const char *)program)[op->at + op->len] ? "unterminated text" : NULL;
}

static const char *note_jump(struct verifier *v, u32 from, int depth)
{
	const u32 to = v->program->ops[from].at;
	u32 i;

	if (to <= from || to >= v->program->nr_ops)
		return "jump backwards or out of bounds";
	for (i = 0; i < v->nr_landings; i++)
		if (v->landings[i].at == to && v->landings[i].depth == depth)
			return NULL;
	if (i == MAX_LANDINGS)
		return "too many jumps at once";
	v->landings[i].at = to;
	v->landings[i].depth = depth;
	v->nr_landings++;
	return NULL;
}

/* Every way to an operation must leave the stack equally deep. */
static const char *land(struct verifier *v, u32 at, int *depth)
{
	u32 i = v->nr_landings;

	while (i--) {
		if (v->landings[i].at != at)
			continue;
		if (*depth != UNREACHED && *depth != v->landings[i].depth)
			return "paths with different stacks";
		*depth = v->landings[i].depth;
		v->landings[i] = v->landings[--v->nr_landings];
	}
	return *depth == UNREACHED ? "unreachable operation" : NULL;
}

/* Moves *@depth past the operation. */
static const char *follow(struct verifier *v, u32 at, int *depth)
{
	const struct rprof_op *op = &v->program->ops[at];
	const enum rprof_form form = rprof_ops[op->code].form;
	const int before = *depth;

	if (op->code == RPROF_OP_RESCUE && RPROF_RESCUE_DEPTH(op) != (u32)before)
		return "a rescue of another stack";
	if ((form == RPROF_FORM_BINARY && !op->type) || form == RPROF_FORM_NAMED)
		--*depth;
	if (*depth < 1 && form != RPROF_FORM_PUSH && form != RPROF_FORM_JUMP &&
	    form != RPROF_FORM_END)
		return "stack underflow";

	switch (form) {
	case RPROF_FORM_PUSH:
		return ++*depth > RPROF_MAX_DEPTH ? "stack overflow" : NULL;
	case RPROF_FORM_JUMP:
		*depth = UNREACHED;
		return note_jump(v, at, before);
	case RPROF_FORM_BRANCH:
		return note_jump(v, at, --*depth);
	case RPROF_FORM_SHORTCUT:
		--*depth;
		return note_jump(v, at, before);
	case RPROF_FORM_GUARD:
		return note_jump(v, at, before);
	case RPROF_FORM_RESULT:
		/* After an unreadable value, a run goes on from here with an empty stack. */
		if (--*depth)
			return "values left on the stack";
		v->nr_outputs += op->code == RPROF_OP_EMIT;
		return v->nr_outputs > RPROF_MAX_OUTPUTS ? "too many outputs" : NULL;
	case RPROF_FORM_END:
		*depth = UNREACHED;
		return before ? "values left on the stack" : NULL;
	default:
		return NULL;
	}
}

const char *rprof_verify(const void *bytes, size_t size)
{
	const struct rprof_program *program = bytes;
	struct verifier v = { .program = program };
	const char *why;
	int depth = 0;
	u32 at;

	if (size < sizeof(*program) || size > RPROF_MAX_PROGRAM || size % 8 ||
	    program->size != size)
		return "wrong size";
	if (!program->nr_ops || program->nr_ops > RPROF_MAX_OPS ||
	    program->nr_ops > (size - sizeof(*program)) / sizeof(*program->ops))
		return "wrong number of operations";
	if (program->ops[program->nr_ops - 1].code != RPROF_OP_END)
		return "no end";

	why = check_callers(program);
	for (at = 0; at < program->nr_ops && !why; at++) {
		why = check_operands(program, &program->ops[at]);
		if (!why)
			why = land(&v, at, &depth);
		if (!why)
			why = follow(&v, at, &depth);
	}
	return why;
}
