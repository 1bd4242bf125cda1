/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is known of each malloc, from what it keeps beside its blocks. */
#ifndef RPROF_INSPECT_HEAP_MALLOC_H
#define RPROF_INSPECT_HEAP_MALLOC_H

#include "inspect/heap/heap.h"
#include "inspect/heap/claims.h"

struct malloc {
	enum malloc_kind kind;
	/* Looks for its tables. NULL if it needs none. */
	bool (*find)(struct heap *heap);
	u32 alignment; /* of its smallest blocks */
	/* 0 unless a block that is in use starts at @address, and ends within @room bytes. */
	u64 (*block_size)(const struct heap *heap, u64 address, u64 room);
	/* Claims what is free inside it, and then the rest of its memory as used. */
	void (*account)(const struct heap *heap, struct claims *claims);
};

extern const struct malloc glibc_malloc, musl_malloc, jemalloc_malloc;

#endif
