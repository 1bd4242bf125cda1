/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the size of a block from what its malloc keeps beside it. */
#ifndef RPROF_INSPECT_HEAP_MALLOC_H
#define RPROF_INSPECT_HEAP_MALLOC_H

#include "inspect/heap/heap.h"

#define BLOCK_ALIGNMENT 16

/* 0 unless a block that is in use starts at @address, and ends within @room bytes. */
u64 glibc_block_size(const struct heap *heap, u64 address, u64 room);
u64 musl_block_size(const struct heap *heap, u64 address, u64 room);

#endif
