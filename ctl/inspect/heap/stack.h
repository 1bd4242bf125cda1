/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What an ec holds: its frames' variables and operands, its native stack, and its own storage. */
#ifndef RPROF_INSPECT_HEAP_STACK_H
#define RPROF_INSPECT_HEAP_STACK_H

#include "inspect/heap/heap.h"

/* cont.c: in an rb_context_t, how far machine.stack lies before saved_ec. */
#define CONT_STACK_TO_EC 24

/* The local variables of one environment, on the stack or off it. */
struct locals {
	u64 body;
	u64 first; /* its address */
	u32 count;
};

struct locals locals_at(const struct heap *heap, u64 iseq, u64 ep);

/* The name of the variable at @address, or NULL. */
const char *locals_name(struct heap *heap, const struct locals *locals, u64 address);

/* These add references. The environment at @ep, or the one around it, if it has left the stack. */
void refer_env(struct heap *heap, u64 ep, const char *name);
void refer_outer_env(struct heap *heap, u64 ep, const char *name);

/* The name of each edge starts with @prefix. */
void refer_frames(struct heap *heap, u64 ec, const char *prefix);
void refer_native_stack(struct heap *heap, u64 ec, const char *name);

/* What Thread#[] has, the last exception, and the like. */
void refer_storage(struct heap *heap, u64 ec);

#endif
