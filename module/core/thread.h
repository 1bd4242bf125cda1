/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the Ruby thread that a native thread is running. */
#ifndef RPROF_CORE_THREAD_H
#define RPROF_CORE_THREAD_H

#include "core/reader.h"

/* The thread pointer of the native thread that runs @thread; 0 for a parked M:N thread. */
u64 rprof_thread_pointer_of(struct rprof_reader *r, u64 thread);

/* The ec that runs on the native thread with this thread pointer, or 0 if none does. */
u64 rprof_find_ec(struct rprof_reader *r, u64 thread_pointer);

/* Given that a GC is at work: whether it runs on @ec. */
bool rprof_runs_gc(struct rprof_reader *r, u64 ec);

/* Copies Thread#name, up to RPROF_MAX_THREAD_NAME bytes. Returns its length, or 0 for none. */
u32 rprof_thread_name(struct rprof_reader *r, u64 ec, u64 *to);

#endif
