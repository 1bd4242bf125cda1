// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A malloc that rprof does not know, for LD_PRELOAD. It never frees. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_BYTES (1UL << 32)
#define ALIGNMENT 16

/* A block's size stands two words before it, where no other malloc has it. */
void *memalign(size_t alignment, size_t size)
{
	static char *arena;
	static size_t used;
	size_t block;

	if (!arena)
		arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	alignment = alignment > ALIGNMENT ? alignment : ALIGNMENT;
	block = (size_t)arena + __atomic_fetch_add(&used, size + 2 * alignment, __ATOMIC_RELAXED);
	block = (block + 2 * alignment - 1) & -alignment;
	((size_t *)block)[-2] = size;
	return (void *)block;
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = memalign(alignment, size);
	return 0;
}

size_t malloc_usable_size(void *block)
{
	return block ? ((size_t *)block)[-2] : 0;
}

void *malloc(size_t size)
{
	return memalign(ALIGNMENT, size);
}

void *calloc(size_t count, size_t size)
{
	return memalign(ALIGNMENT, count * size);
}

void *realloc(void *block, size_t size)
{
	const size_t had = malloc_usable_size(block);

	if (!block)
		return memalign(ALIGNMENT, size);
	return size <= had ? block : memcpy(memalign(ALIGNMENT, size), block, had);
}

void free(void *block)
{
}
