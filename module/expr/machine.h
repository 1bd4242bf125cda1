/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The state of the stack machine that runs programs. */
#ifndef RPROF_EXPR_MACHINE_H
#define RPROF_EXPR_MACHINE_H

#include <rprof/program.h>

#include "expr/labels.h"
#include "ruby/walk.h"

/* 64 KiB: room for the methods on a deep stack, and for the names of many expressions. */
#define RPROF_FACT_BITS 11

/* 64 KiB: as many frames as struct rprof_seen holds. */
#define RPROF_DULL_BITS 14

/*
 * A value on the stack. By its type, @word is a number, a symbol's serial, a VALUE, or the address
 * of @len bytes or of an Array's @len values. Only @text is ever followed in our own memory.
 */
struct rprof_item {
	u8 type;
	u8 encoding; /* of text: Ruby's index */
	bool ascii; /* of text: known to be nothing else */
	bool flag; /* of a bignum: it is negative; of an integer: it is an address */
	u32 len;
	u64 word;
	const char *text; /* of text: its bytes, if they are ours and not the target's */
};

/*
 * What a name was found to mean for one iseq, shape, class or method. Like an entry of struct
 * rprof_seen, it holds only for one process, and until the GC moves on or the era ends. A lasting
 * fact is about what Ruby never frees, such as an ID, and holds for as long as the process.
 */
struct rprof_fact {
	const char *name;
	u64 key;
	u64 stamp;
	u64 answer;
};

/* The Ruby frame whose variables a program sees. */
struct rprof_scope {
	u64 cfp; /* 0 until it is needed */
	u64 iseq;
	u64 ep;
	bool in_jit;
	bool entering; /* the context's entry tells where its variables are */
};

/* How far a run has come in its search for the program's callers. */
struct rprof_callers {
	bool begun;
	u64 top, end; /* of the stack; its innermost frame need not be whole */
	u64 next; /* the frames inside this one have been searched */
	u64 found; /* a bit for each caller that has a frame below */
	u64 frames[RPROF_MAX_CALLERS];
};

/* It starts zeroed, and serves one run at a time. */
struct rprof_machine {
	struct rprof_context *context;
	const struct rprof_program *program;
	struct rprof_reader *reader;
	u64 stamp, era; /* as in struct rprof_seen */
	enum rprof_why why; /* says more about the reader's failure */
	bool labelling; /* its program is that of the frameworks */
	struct rprof_scope scope;
	struct rprof_callers callers;

	/* Below the first value is a slot for the top of an empty stack, and above, one for a literal. */
	struct rprof_item stack[1 + RPROF_MAX_DEPTH + 1];
	struct rprof_reader no_vm;
	struct rprof_fact plain_string; /* the last class whose == was found to be that of String */

	u64 window[2 * RPROF_MAX_TEXT / 8]; /* on text in the target */
	u64 pattern[RPROF_MAX_TEXT / 8]; /* what that is compared with */
	struct rprof_fact facts[1 << RPROF_FACT_BITS];
	u32 dull[1 << RPROF_DULL_BITS]; /* see within.c */
	struct rprof_labeller labeller;
};

#endif
