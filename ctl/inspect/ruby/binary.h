/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A binary is the file that holds a Ruby's VM: a libruby, or a static interpreter. */
#ifndef RPROF_INSPECT_RUBY_BINARY_H
#define RPROF_INSPECT_RUBY_BINARY_H

#include <sys/stat.h>

#include "inspect/layout/layout.h"
#include "lib/view.h"

/* The exported symbols that lead to the VM's hidden state. */
enum binary_symbol {
	SYMBOL_RATIONAL,
	SYMBOL_OBJECT,
	SYMBOL_ERRINFO,
	SYMBOL_GC_COUNT,
	SYMBOL_DURING_GC,
	SYMBOL_SYMBOL_COUNT,
	SYMBOL_SHAPE_BY_ID,
	SYMBOL_SHAPE_TREE,
	SYMBOL_NUMCMP,
	SYMBOL_OLD_NUMCMP,
	NR_BINARY_SYMBOLS
};

extern const char *const binary_symbol_names[NR_BINARY_SYMBOLS];

struct allocator;

struct binary {
	uint32_t id;
	bool old; /* not opened since binaries_age() */
	struct elf_file *file;
	struct stat stat;
	char *path;
	char version[32];
	unsigned int version_number;
	uint64_t symbols[NR_BINARY_SYMBOLS]; /* addresses in the file; 0 if missing */
	const GElf_Phdr *rodata;
	uint64_t raise_point; /* once it has been looked for and found */
	struct allocator *allocator; /* once it has been studied */

	/* The layout that has passed a check, once one has, and how it was found. */
	struct rprof_layout layout;
	char layout_origin[48];

	/* It has no frame size until DWARF has been found, which a debug file may be for some only. */
	struct rprof_layout dwarf;
	struct view no_dwarf; /* from where it was last looked for in vain */
};

/*
 * Takes over @fd. Binaries last until they are closed below, and the same file gives the same one.
 * On failure, @err completes the sentence "pid N ...".
 */
struct binary *binary_open(int fd, const char *path, struct error *err);

/* NULL for an id that was never given out. */
const struct binary *binary_by_id(uint32_t id);

/* How many are open. Each keeps a descriptor, and with it a container's file system. */
uint32_t binaries_count(void);

/*
 * The second closes those that nobody has opened again since the first. Nothing may point to one by
 * then, and no record with its id may be left to read.
 */
void binaries_age(void);
void binaries_close_old(void);

#endif
