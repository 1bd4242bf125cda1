/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hands out small pieces of memory that are all freed together, at a tenth of malloc()'s cost. */
#ifndef RPROF_LIB_ARENA_H
#define RPROF_LIB_ARENA_H

#include <stddef.h>

/* A zeroed one is empty. */
struct arena {
	void **block; /* the last; each starts with the address of the one before */
	char *next;
	size_t left;
};

void arena_grow(struct arena *arena, size_t size);
void arena_free(struct arena *arena);

/* The piece is aligned for a pointer, and not zeroed. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + sizeof(void *) - 1) & -sizeof(void *);
	if (size >= arena->left)
		arena_grow(arena, size);
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

#endif
