/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs an event's program: decides whether to keep the event, and writes its values. */
#ifndef RPROF_EXPR_FILTER_H
#define RPROF_EXPR_FILTER_H

#include "expr/machine.h"
#include "ruby/field.h"

struct rprof_context {
	struct rprof_machine *machine; /* must not outlive the programs that it has run */
	struct rprof_walker *walker; /* begun and without a failure; NULL if no VM can be read */

	/* Given a @thread_pointer, a run that needs the ec finds it, and clears @thread_pointer. */
	u64 ec;
	u64 thread_pointer;

	u32 pid;
	u32 tid;
	const char *comm; /* up to 16 bytes, which need not end in a NUL */
	const u64 *args; /* RPROF_NR_ARGS of them, or NULL */
	const struct rprof_field *fields;
	u32 nr_fields;
	bool at_entry; /* the innermost frame is at its first instruction */
	/* If that is compiled: where its variables are, and the registers that the entry names. */
	const struct rprof_entry *entry;
	const u64 *held;
	/* For the call of a C method: its frame, and how many of the args are there, as objects. */
	u64 c_frame;
	u32 nr_values;

	/* The walker's last walk. A run walks only if it must, and only if nobody has yet. */
	bool walked;
	u32 nr_frames;
	const u64 *frames; /* innermost first */

	u64 *values; /* RPROF_MAX_VALUES bytes */

	bool labelled;
	const struct rprof_labels *labels; /* then these, or NULL; they are in the machine */

	/* Results. */
	u32 values_size; /* a multiple of 8; of no meaning for a rejected event */
	u32 unreadable; /* outputs that were, or 1 for an event that was rejected for that */
	enum rprof_why why; /* of the last of them */
	u64 sought, found; /* a bit for each caller that the run asked for, and that it met */
};

struct rprof_op_info {
	enum rprof_form form;
	const char *name;
};

extern const struct rprof_op_info rprof_ops[RPROF_NR_OPS];

/* Returns NULL if @program, which is aligned to 8 bytes, is safe to run; otherwise why not. */
const char *rprof_verify(const void *program, size_t size);

/* Whether to keep the event. Leaves the walker's reader without a failure. */
bool rprof_filter(const struct rprof_program *program, struct rprof_context *context);

#endif
