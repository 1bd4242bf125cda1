/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a process's heap as JSON lines, and judges one address in it. */
#ifndef RPROF_INSPECT_HEAP_DUMP_H
#define RPROF_INSPECT_HEAP_DUMP_H

#include "inspect/heap/heap.h"
#include "inspect/heap/pause.h"

/*
 * Ends @pause, which may hold nothing, as soon as it has read all. Tells the user if the dump is
 * inconsistent or incomplete, which its last line says too. Returns an exit status, and sets
 * @error to the errno of a failed write, of which it says nothing.
 */
int heap_dump(struct heap *heap, struct pause *pause, int fd, int *error);

/* Prints whether @address is a live object, and returns the exit status. */
int heap_valid(struct heap *heap, u64 address);

#endif
