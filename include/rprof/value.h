/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values that a program puts in a record: one for each of its outputs, in their order. */
#ifndef RPROF_VALUE_H
#define RPROF_VALUE_H

#include <rprof/record.h>

/* An event's own fields and its captures together: more than fit on a line of a trace. */
#define RPROF_MAX_OUTPUTS 32
/* A long SQL statement. Longer text is cut in a record, though compared in full. */
#define RPROF_MAX_TEXT 4096

enum rprof_value_type {
	RPROF_VALUE_UNREADABLE,
	RPROF_VALUE_NIL,
	RPROF_VALUE_FALSE,
	RPROF_VALUE_TRUE,
	RPROF_VALUE_INTEGER,
	RPROF_VALUE_FLOAT, /* the word holds its bits */
	RPROF_VALUE_STRING,
	RPROF_VALUE_SYMBOL,
	RPROF_VALUE_CLASS, /* the text is its name; without one, the word is its address */
	RPROF_VALUE_OBJECT, /* the text is the name of its class, and the word its address */
	RPROF_VALUE_BIGNUM, /* the text is its magnitude, low byte first; the word is 1 if negative */
	RPROF_NR_VALUE_TYPES,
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
