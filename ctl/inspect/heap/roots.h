/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The lines of a dump that list the roots, one for each kind. */
#ifndef RPROF_INSPECT_HEAP_ROOTS_H
#define RPROF_INSPECT_HEAP_ROOTS_H

#include "inspect/heap/heap.h"

/* Adds them to heap->out, and returns how many could not be read whole. */
unsigned int roots_put(struct heap *heap);

#endif
