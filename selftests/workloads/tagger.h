/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names by which glibc offers its own allocator to one that replaces it. */
#ifndef RPROF_TESTS_TAGGER_H
#define RPROF_TESTS_TAGGER_H

#include <stddef.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

#endif
