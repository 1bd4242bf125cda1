/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An event's conditions and captures, compiled: a list of operations, then the text they name.
 *
 * Operations work on a stack, and jump only forwards. Each condition ends in a REQUIRE, and each
 * output in an EMIT. What cannot be read ends its expression there and then, unless a RESCUE
 * covers it.
 */
#ifndef RPROF_PROGRAM_H
#define RPROF_PROGRAM_H

#include <rprof/value.h>

/* Half of what one netlink attribute can hold. */
#define RPROF_MAX_PROGRAM 32000
/* Some 300 terms. No operation runs twice, so this is also the limit on steps. */
#define RPROF_MAX_OPS 1024
/* Operands that wait for their operator, as the three do in a + (b + (c + ...)). */
#define RPROF_MAX_DEPTH 32

/* The different methods that within() may name. Each has a bit in a word. */
#define RPROF_MAX_CALLERS 60

/* The arguments that a C function gets in registers. */
#define RPROF_NR_ARGS 6

/* What an operation does to the stack. */
enum rprof_form {
	RPROF_FORM_PUSH,
	RPROF_FORM_UNARY, /* replaces the top */
	RPROF_FORM_BINARY, /* replaces the top two or, if it has a literal, the top one */
	RPROF_FORM_NAMED, /* replaces the top two, and its literal is a name */
	RPROF_FORM_JUMP,
	RPROF_FORM_BRANCH, /* pops, and may jump */
	RPROF_FORM_SHORTCUT, /* jumps, or else pops */
	RPROF_FORM_GUARD, /* may jump */
	RPROF_FORM_RESULT, /* pops the only value */
	RPROF_FORM_END,
};

enum rprof_opcode {
#define OPERATION(code, form, name) RPROF_OP_##code,
#include <rprof/operations.h>
#undef OPERATION
	RPROF_NR_OPS
};

/*
 * Any operation may have a literal: what LITERAL pushes, the right operand of a binary operation,
 * or the name of a variable, method or class. A literal's text starts on a word and ends in a NUL,
 * and then its word says whether it is all ASCII. The word of these operations means more:
 *
 * WITHIN, CALLER	the number of their method among the program's callers
 * SELF, LOCAL		one more than that, to read that method's frame; 0 for the innermost frame
 * CURRENT_FIBER	whether nil may stand for a Fiber that Ruby has yet to make
 * LABEL		which; an enum rprof_clause
 * RESCUE		see RPROF_RESCUE_WORD()
 */
struct rprof_op {
	__u8 code;
	__u8 type; /* of the literal, or RPROF_T_NONE */
	__u16 len; /* of its text */
	__u32 at; /* its text, in bytes from the program's start; or the operation to jump to */
	__u64 word; /* a number; or which field or argument */
};

/*
 * A RESCUE jumps, unless one of the operations from @first up to it has failed. With their value,
 * the stack is @depth deep.
 */
#define RPROF_RESCUE_WORD(first, depth) ((__u64)(depth) << 32 | (first))
#define RPROF_RESCUE_FIRST(op) ((__u32)(op)->word)
#define RPROF_RESCUE_DEPTH(op) ((__u32)((op)->word >> 32))

struct rprof_program {
	__u32 nr_ops;
	__u32 size; /* of all of it; a multiple of 8 */
	__u32 first_output; /* no operation from this on rejects an event */
	__u32 nr_callers;
	__u16 callers[RPROF_MAX_CALLERS]; /* for each, an operation that names it */
	struct rprof_op ops[];
};

#endif
