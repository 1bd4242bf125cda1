/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A binary is the file that holds a Ruby's VM: a libruby, or a static interpreter. */
#ifndef RPROF_INSPECT_RUBY_BINARY_H
#define RPROF_INSPECT_RUBY_BINARY_H

#include <rprof/inspect.h>
#include <sys/stat.h>

#include "inspect/layout/layout.h"
#include "lib/view.h"

/* The exported symbols that lead to the VM's hidden state. */
enum binary_symbol {
	SYMBOL_RATIONAL,
	SYMBOL_OBJECT,
	SYMBOL_ERRINFO,
	SYMBOL_THREAD_SELF,
	SYMBOL_GC_COUNT,
	SYMBOL_DURING_GC,
	SYMBOL_SYMBOL_COUNT,
	SYMBOL_SHAPE_BY_ID,
	SYMBOL_SHAPE_TREE,
	SYMBOL_NUMCMP,
	SYMBOL_OLD_NUMCMP,
	SYMBOL_FREE_GENERIC,
	NR_BINARY_SYMBOLS
};

extern const char *const binary_symbol_names[NR_BINARY_SYMBOLS];

struct allocator;

struct binary {
	uint32_t id;
	struct elf_file *file;
	struct stat stat;
	char *path;
	char version[32];
	unsigned int version_number;
	bool on_musl;
	uint64_t symbols[NR_BINARY_SYMBOLS]; /* addresses in the file; 0 if missing */
	const GElf_Phdr *rodata;
	uint64_t generic_ivars; /* the variable that points to that table, once it is found */
	struct allocator *allocator; /* once it has been studied */
	struct rprof_landmarks landmarks; /* once they are found, as the file numbers addresses */
	struct rprof_yjit yjit; /* once some process has shown it */

	/* The layout that has passed a check, once one has, and how it was found. */
	struct rprof_layout layout;
	char layout_origin[48];

	/* It has no frame size until DWARF has been found, which a debug file may be for some only. */
	struct rprof_layout dwarf;
	struct view no_dwarf; /* from where it was last looked for in vain */
};

/*
 * Takes over @fd. Binaries last as long as the program, and the same file gives the same one.
 * On failure, @err completes the sentence "pid N ...".
 */
struct binary *binary_open(int fd, const char *path, struct error *err);

/* All but where it is mapped. */
struct rprof_found_binary binary_describe(const struct binary *binary);

#endif
