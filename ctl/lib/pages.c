// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes pages from the kernel together. */
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/arena.h"
#include "lib/base.h"
#include "lib/pages.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Less than malloc() gives a mapping of its own. */
#define PIECE_BYTES 65536

void pages_prepare(void *start, size_t size)
{
	const size_t before = (uintptr_t)start % getpagesize();

	madvise((char *)start - before, before + size, MADV_POPULATE_WRITE);
}

void pages_prepare_heap(size_t size)
{
	struct arena pieces = {};

	/* Or malloc() would give them back. */
	mallopt(M_TRIM_THRESHOLD, 2 * size);
	for (size_t at = 0; at < size; at += pieces.left) {
		arena_grow(&pieces, PIECE_BYTES);
		pages_prepare(pieces.next, pieces.left);
	}
	arena_free(&pieces);
}
