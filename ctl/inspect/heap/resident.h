/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Accounts for the resident size of a process. */
#ifndef RPROF_INSPECT_HEAP_RESIDENT_H
#define RPROF_INSPECT_HEAP_RESIDENT_H

#include "inspect/heap/heap.h"
#include "lib/heap_format.h"

/*
 * Before the objects are read, which can bring in pages. All slots count as free until then. It
 * calls heap_read_ahead().
 */
struct resident resident_survey(struct heap *heap);

/* The objects have turned out to fill @slots bytes, and to hold @outside more. */
void resident_add_objects(struct resident *resident, u64 slots, u64 outside);

#endif
