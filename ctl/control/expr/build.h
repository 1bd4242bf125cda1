/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts a program together, one operation at a time. */
#ifndef RPROF_CONTROL_EXPR_BUILD_H
#define RPROF_CONTROL_EXPR_BUILD_H

#include "control/expr/lex.h"

/* It starts zeroed. */
struct builder {
	struct rprof_op ops[RPROF_MAX_OPS];
	uint32_t nr_ops;
	uint32_t first_output, nr_callers; /* these three as in struct rprof_program */
	uint16_t callers[RPROF_MAX_CALLERS];
	char text[RPROF_MAX_PROGRAM];
	uint32_t text_size;
	int depth; /* of the stack after the last operation */
	const char *limit; /* the first that was passed; then nothing more is added */
};

/* These return the operation's index. */
uint32_t build_op(struct builder *b, enum rprof_opcode code, uint64_t word);
uint32_t build_literal(struct builder *b, enum rprof_opcode code, const struct literal *literal);

/* WITHIN or CALLER. Returns the method's number, which all operations that name it share. */
uint32_t build_caller(struct builder *b, enum rprof_opcode code, struct span label);

/* A LOCAL, with the word that says whose frame it reads. */
void build_local(struct builder *b, struct span name, uint64_t frame);

/* A binary operation, whose right operand starts at the operation @right. */
void build_binary(struct builder *b, enum rprof_opcode code, uint32_t right);

/* Makes the operation @jump go to whichever comes next. */
void build_landing(struct builder *b, uint32_t jump);

/* Ends the condition that starts at the operation @start. */
void build_requirement(struct builder *b, uint32_t start);

/* The caller frees it. */
struct rprof_program *build_program(struct builder *b);

#endif
