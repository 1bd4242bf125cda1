/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the sanitizers and the linker provide, and no header of gcc's declares. */
#ifndef RPROF_FUZZ_HOOKS_H
#define RPROF_FUZZ_HOOKS_H

#include <sys/types.h>

struct rprof_memory;

size_t __sanitizer_get_allocated_size(const void *block);
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const void *, size_t),
					      void (*on_free)(const void *));
void __sanitizer_print_stack_trace(void);

/* The functions that fuzz.mk wraps. */
ssize_t __real_pread(int fd, void *to, size_t len, off_t address);
struct rprof_memory *__real_memory_open_whole(pid_t pid);
void __real_memory_close(struct rprof_memory *memory);

#endif
