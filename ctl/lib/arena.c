// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands out small pieces of memory that are all freed together. */
#include <stdlib.h>

#include "lib/arena.h"
#include "lib/base.h"

#define BLOCK_BYTES 16384

void arena_grow(struct arena *arena, size_t size)
{
	void **block = xreallocarray(NULL, sizeof(*block) + size + BLOCK_BYTES, 1);

	*block = arena->block;
	*arena = (struct arena){ block, (char *)(block + 1), size + BLOCK_BYTES };
}

void arena_free(struct arena *arena)
{
	for (void **block = arena->block, **before; block; block = before) {
		before = *block;
		free(block);
	}
	*arena = (struct arena){};
}
