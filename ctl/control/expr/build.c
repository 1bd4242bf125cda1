// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts a program together, one operation at a time. */
#include "control/expr/build.h"
#include "expr/item.h"
#include "lib/text.h"

#define TEXT_OF(number) #number
#define STATED(number) TEXT_OF(number)

static size_t size_with(const struct builder *b, uint32_t nr_ops)
{
	return sizeof(struct rprof_program) + nr_ops * sizeof(*b->ops) + b->text_size;
}

static int effect_on_depth(enum rprof_opcode code)
{
	switch (rprof_ops[code].form) {
	case RPROF_FORM_PUSH:
		return 1;
	case RPROF_FORM_UNARY:
	case RPROF_FORM_GUARD:
	case RPROF_FORM_END:
		return 0;
	default:
		/* What follows a JUMP is the other branch, which starts without this one's value. */
		return -1;
	}
}

/* Room is kept for the END. */
static bool has_room(struct builder *b, size_t text_size)
{
	if (b->limit)
		return false;
	if (b->nr_ops + 2 > RPROF_MAX_OPS)
		b->limit = "an event's expressions may have " STATED(RPROF_MAX_OPS) " operations";
	else if (size_with(b, b->nr_ops + 2) + text_size > RPROF_MAX_PROGRAM)
		b->limit = "an event's expressions may take " STATED(RPROF_MAX_PROGRAM) " bytes";
	return !b->limit;
}

uint32_t build_op(struct builder *b, enum rprof_opcode code, uint64_t word)
{
	if (!has_room(b, 0))
		return 0;
	b->depth += effect_on_depth(code);
	if (b->depth > RPROF_MAX_DEPTH)
		b->limit = "only " STATED(RPROF_MAX_DEPTH) " operands may wait for their operator";
	b->ops[b->nr_ops] = (struct rprof_op){ .code = code, .word = word };
	return b->nr_ops++;
}

/* No two operations share text, since the machine remembers things by its address. */
uint32_t build_literal(struct builder *b, enum rprof_opcode code, const struct literal *literal)
{
	const size_t size = rprof_is_text(literal->type) ? 8 * RPROF_WORDS(literal->text.len + 1) :
							   0;
	struct rprof_op *op;

	if (literal->text.len > RPROF_MAX_TEXT && !b->limit)
		b->limit = "a name may have " STATED(RPROF_MAX_TEXT) " bytes";
	if (!has_room(b, size))
		return 0;

	op = &b->ops[build_op(b, code, literal->word)];
	op->type = literal->type;
	if (size) {
		op->len = literal->text.len;
		op->at = b->text_size;
		op->word = text_is_ascii(literal->text.data, op->len);
		memcpy(b->text + op->at, literal->text.data, op->len);
		b->text_size += size;
	}
	return op - b->ops;
}

static uint32_t build_name(struct builder *b, enum rprof_opcode code, struct span name,
			   uint64_t word)
{
	const uint32_t at =
		build_literal(b, code, &(struct literal){ .type = RPROF_T_SYMBOL, .text = name });

	if (!b->limit)
		b->ops[at].word = word;
	return at;
}

uint32_t build_caller(struct builder *b, enum rprof_opcode code, struct span label)
{
	uint32_t number = 0, at;

	while (number < b->nr_callers && !span_is(label, b->text + b->ops[b->callers[number]].at))
		number++;
	if (number == RPROF_MAX_CALLERS && !b->limit)
		b->limit = "an event's within() may name " STATED(RPROF_MAX_CALLERS) " methods";

	at = build_name(b, code, label, number);
	if (!b->limit && number == b->nr_callers)
		b->callers[b->nr_callers++] = at;
	return number;
}

void build_local(struct builder *b, struct span name, uint64_t frame)
{
	build_name(b, RPROF_OP_LOCAL, name, frame);
}

void build_binary(struct builder *b, enum rprof_opcode code, uint32_t right)
{
	if (right + 1 == b->nr_ops && b->ops[right].code == RPROF_OP_LITERAL) {
		b->ops[right].code = code;
		b->depth--;
	} else {
		build_op(b, code, 0);
	}
}

void build_landing(struct builder *b, uint32_t jump)
{
	if (!b->limit)
		b->ops[jump].at = b->nr_ops;
}

/* An && whose falsy value would go straight to the end may as well reject the event itself. */
void build_requirement(struct builder *b, uint32_t start)
{
	uint32_t at = build_op(b, RPROF_OP_REQUIRE, 0);

	b->first_output = b->nr_ops;
	while (!b->limit && at-- > start) {
		struct rprof_op *op = &b->ops[at];

		if (op->code == RPROF_OP_AND_THEN && b->ops[op->at].code == RPROF_OP_REQUIRE)
			*op = (struct rprof_op){ .code = RPROF_OP_REQUIRE };
	}
}

struct rprof_program *build_program(struct builder *b)
{
	const uint32_t nr_ops = b->nr_ops + 1;
	const size_t size = size_with(b, nr_ops), text_start = size - b->text_size;
	struct rprof_program *program = xzalloc(size);

	program->nr_ops = nr_ops;
	program->size = size;
	program->first_output = b->first_output;
	program->nr_callers = b->nr_callers;
	memcpy(program->callers, b->callers, sizeof(b->callers));
	for (uint32_t i = 0; i < b->nr_ops; i++) {
		program->ops[i] = b->ops[i];
		if (rprof_is_text(b->ops[i].type))
			program->ops[i].at += text_start;
	}
	program->ops[b->nr_ops].code = RPROF_OP_END;
	memcpy((char *)program + text_start, b->text, b->text_size);
	return program;
}
