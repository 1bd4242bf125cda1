/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a record's labels: the request, the trace and the statement that its thread works on. */
#ifndef RPROF_EXPR_LABELS_H
#define RPROF_EXPR_LABELS_H

#include <rprof/frameworks.h>

#include "base/port.h"

struct rprof_context;
struct rprof_item;
struct rprof_machine;

/* More than the threads of a process that take turns on one CPU. */
#define RPROF_REQUEST_BITS 4

/* A request that a fiber was found in. It holds until the GC moves on, as a fact does. */
struct rprof_known_request {
	u64 stamp; /* as in rprof_seen.next when it was last found */
	u32 frameworks;
	bool awaits_name;
	u64 labels[RPROF_MAX_REQUEST_LABELS / 8]; /* with a statement too, if that has room */
};

/* The frame that the last request's key was in, if that is a plain local variable. */
struct rprof_door {
	u64 stamp; /* or the era, or 0 */
	u64 pc, iseq;
	u32 place;
	u32 back; /* from the end of the stack */
	u32 loaded, frameworks; /* all that the process had, and those that read here */
	u32 below_ep;
	u64 name; /* as rprof_short_name() gives it */
};

/* More than the operations that the frameworks of one process run. */
#define RPROF_MEMOS 128

/* It starts zeroed. */
struct rprof_labeller {
	/* The last fact that a shortcut has used at an operation, by its number. */
	struct rprof_op_memo {
		const struct rprof_op *op;
		u64 key, stamp, answer;
	} memos[RPROF_MEMOS];
	struct rprof_door door;
	/* The same for the last anchor without a key, which goes by its pc and not its place. */
	struct rprof_door passage;
	/* The variable that a shortcut has read last in this scope, unless the name is 0. */
	struct rprof_plain_local {
		u64 name, value;
	} last_local;
	/* The same for a Hash that it has looked into, for this record. */
	struct rprof_plain_hash {
		u64 value, first, count;
		u64 print; /* 0 until it is needed */
	} last_hash;
	struct rprof_known_request requests[1 << RPROF_REQUEST_BITS];
	u64 labels[RPROF_MAX_LABELS / 8]; /* a request's, and those that are read each time */
	char text[RPROF_MAX_REQUEST_NAME];
	/* Those of a request that the collector has been told to keep, until they change. */
	const struct rprof_labels *kept;
};

/* Returns NULL if @frameworks, which is aligned to 8 bytes, is safe to use; otherwise why not. */
const char *rprof_frameworks_verify(const void *frameworks, size_t size);

/* Sets @context->labels, unless that is done, and walks the stack for it if nobody has. */
void rprof_label(struct rprof_context *context);

/* After that, makes @item the label, or nil. */
void rprof_push_label(struct rprof_machine *m, struct rprof_item *item, u64 which);

/* spell.c */

struct rprof_spelled {
	char *text;
	u32 len, room;
	bool cut;
};

/* Adds the @len bytes at @from to @out. False if they are not of the kind that is spelled so. */
bool rprof_spell(struct rprof_spelled *out, enum rprof_spelling spelling, enum rprof_clause clause,
		 const char *from, u32 len);

#endif
