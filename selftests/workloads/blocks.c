// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A C extension that gets memory in each of malloc's ways, and leaks some of it. */
#include <malloc.h>
#include <stdlib.h>

#include "layers.h"

#define FIXNUM(value) ((value) >> 1)

static void *by_malloc(size_t size)
{
	return malloc(size);
}

static void *by_calloc(size_t size)
{
	return calloc(4, size / 4);
}

static void *by_realloc(size_t size)
{
	return realloc(NULL, size);
}

/* The block behind it keeps it from growing where it is. The three sizes add up to @size. */
static void *by_growth(size_t size)
{
	void *small = malloc(size / 8), *fence = malloc(size / 8);
	void *block = realloc(small, size - size / 4);

	free(fence);
	return block;
}

/* So small an alignment is left to malloc() by some. */
static void *by_memalign(size_t size)
{
	return memalign(8, size);
}

static void *by_aligned_alloc(size_t size)
{
	return aligned_alloc(64, size);
}

static void *by_posix_memalign(size_t size)
{
	void *block;

	return posix_memalign(&block, size & 64 ? 16 : 64, size) ? NULL : block;
}

/* Gets @count blocks in the @way, and loses one in each @every, unless that is 0. */
static unsigned long blocks_churn(unsigned long self, unsigned long way, unsigned long count,
				  unsigned long size, unsigned long every)
{
	static void *(*const ways[])(size_t) = { by_malloc,	   by_calloc,	by_realloc,
						 by_growth,	   by_memalign, by_aligned_alloc,
						 by_posix_memalign };

	for (unsigned long i = 1; i <= FIXNUM(count); i++) {
		void *block = ways[FIXNUM(way)](FIXNUM(size));

		if (!FIXNUM(every) || i % FIXNUM(every))
			free(block);
	}
	return self;
}

void Init_blocks(void)
{
	rb_define_singleton_method(rb_define_module("Blocks"), "churn", blocks_churn, 4);
}
