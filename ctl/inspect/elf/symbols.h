/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tables from addresses to the names of functions, for an ELF file and for the kernel. */
#ifndef RPROF_INSPECT_ELF_SYMBOLS_H
#define RPROF_INSPECT_ELF_SYMBOLS_H

#include "inspect/elf/unwind.h"

struct symbol {
	uint64_t address;
	uint64_t size; /* UINT64_MAX if it runs up to the next */
	const char *name;
	uint32_t order;
};

struct symbols {
	struct symbol *list;
	size_t count;
};

/* From a file and its debug files, of which any may be NULL. The names stay those files' own. */
struct symbols symbols_of_files(struct elf_file *const *files, size_t count);
/* Its names last as long as the program. */
struct symbols symbols_of_kernel(void);

/* The function that holds @address, never just the nearest, or NULL. @alike has the same result. */
const char *symbols_find(const struct symbols *symbols, uint64_t address, struct code_range *alike);

#endif
