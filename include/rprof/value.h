/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values that a program puts in a record: one for each of its outputs, in their order. */
#ifndef RPROF_VALUE_H
#define RPROF_VALUE_H

#include <rprof/record.h>

/* An event's own fields and its captures together: more than fit on a line of a trace. */
#define RPROF_MAX_OUTPUTS 32
/* A long SQL statement. Longer text is cut in a record, though compared in full. */
#define RPROF_MAX_TEXT 4096

enum rprof_type {
	RPROF_T_NONE, /* unreadable; the word is an enum rprof_why */

	/* A program can hold a literal of these. */
	RPROF_T_NIL,
	RPROF_T_FALSE,
	RPROF_T_TRUE,
	RPROF_T_INTEGER,
	RPROF_T_FLOAT, /* the word holds its bits */
	RPROF_T_STRING,
	RPROF_T_SYMBOL,
	RPROF_T_CLASS, /* the text is its name; without one, the word is its address */

	RPROF_T_WORD, /* what one of an event's own fields says, such as "gvl" */
	RPROF_T_BIGNUM, /* the text is its magnitude, low byte first; the word is 1 if negative */
	RPROF_T_OBJECT, /* its class, given as for RPROF_T_CLASS */
	RPROF_T_ADDRESS,
	RPROF_T_SQL, /* a String with literals to take out; the word is 1 if it was cut */

	/* These never leave the machine. */
	RPROF_T_ID, /* a static symbol */
	RPROF_T_HEAP, /* an object that has yet to be looked at */
	RPROF_T_ARRAY,
	RPROF_T_HASH,
};

/* Why a value is unreadable. */
enum rprof_why {
	RPROF_WHY_NONE,
	RPROF_WHY_MEMORY,
	RPROF_WHY_INVALID,
	RPROF_WHY_BUDGET,
	RPROF_WHY_UNKNOWN,
	RPROF_WHY_NO_VM,
	RPROF_WHY_NO_FRAME,
	RPROF_WHY_NO_LOCAL,
	RPROF_WHY_JIT,
	RPROF_WHY_LAZY,
	RPROF_WHY_TYPE,
	RPROF_WHY_RUBY_CODE,
	RPROF_WHY_OVERFLOW,
	RPROF_WHY_ZERO,
	RPROF_WHY_FLOAT,
	RPROF_WHY_ENCODING,
	RPROF_WHY_IDENTITY,
	RPROF_WHY_GENERIC_IVAR,
	RPROF_NR_WHYS,
};

struct rprof_value {
	__u32 type;
	__u32 size; /* with the text; a multiple of 8 */
	struct rprof_name text;
	__u64 word;
	__u64 words[]; /* up to RPROF_MAX_TEXT bytes, if they were copied, padded with zeroes */
};

#define RPROF_MAX_VALUES (RPROF_MAX_OUTPUTS * (sizeof(struct rprof_value) + RPROF_MAX_TEXT))

#endif
