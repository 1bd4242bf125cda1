// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Preloaded on arm64, it puts a tag in the top byte of each pointer from malloc, as MTE does. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "tagger.h"

#define TAG_SHIFT 56

/* Without the kernel's leave, no system call would take such a pointer. */
static void *tagged(void *block)
{
	static uintptr_t count;

	if (!count++ && prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0))
		abort();
	return block ? (void *)((uintptr_t)block | (count % 255 + 1) << TAG_SHIFT) : NULL;
}

static void *untagged(void *block)
{
	return (void *)((uintptr_t)block & ((1ULL << TAG_SHIFT) - 1));
}

void *malloc(size_t size)
{
	return tagged(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return tagged(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
	return tagged(__libc_realloc(untagged(block), size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = tagged(__libc_memalign(alignment, size));
	return *block ? 0 : ENOMEM;
}

void free(void *block)
{
	__libc_free(untagged(block));
}
