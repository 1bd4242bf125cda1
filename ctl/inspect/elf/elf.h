/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads ELF files, which may be cut short or malformed, or change while they are open. What a huge
 * one can cost is bounded by the sandbox: a table that does not fit in it counts as missing.
 */
#ifndef RPROF_INSPECT_ELF_ELF_H
#define RPROF_INSPECT_ELF_ELF_H

#include <gelf.h>
#include <sys/types.h>

#include "lib/log.h"

/* In hexadecimal, with its NUL. Linkers write 20 bytes. */
#define BUILD_ID_SIZE (2 * 64 + 1)

struct elf_bindings;

/* Of a file's unwind tables. */
struct elf_index {
	bool filled;
	uint64_t address;
	struct index_entry *entries;
	size_t count;
};

struct elf_file {
	int fd; /* -1 for an image */
	char *image; /* all of a file that is only in memory */
	size_t image_size;
	pid_t home; /* the process in whose root, and as whose user, its links are followed */
	Elf *elf;
	bool native; /* built for the architecture that rprof runs on */
	bool is_32_bit;
	bool truncated;
	GElf_Phdr *segments; /* those that are loaded */
	size_t nr_segments;
	/* These two are filled in when first asked for. */
	struct elf_bindings *bindings;
	struct elf_index *index;
};

/* Takes over @fd, which may be -1. Returns NULL for no ELF file. */
struct elf_file *elf_file_open(int fd);
/* The same for an @image from malloc(). */
struct elf_file *elf_file_open_image(char *image, size_t size);
/* Our own vDSO, which is that of every 64-bit process; its "[vdso]" mapping starts at offset 0. */
struct elf_file *elf_file_open_vdso(void);
void elf_file_close(struct elf_file *file);

/* Opens the separate debug file that the build id names, in @pid's root or else in ours. */
struct elf_file *elf_file_open_debug(const struct elf_file *file, pid_t pid);

/* Opens the file that @file links to by a @name and by a build id of @len bytes. */
struct elf_file *elf_file_open_linked(const struct elf_file *file, const char *name,
				      const void *build_id, ssize_t len);

/* The first section with this @name that has bytes in the file, or NULL. Fills @header. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Calls @visit for each symbol, exported ones first, until it returns true. Returns whether. */
bool elf_file_symbols(const struct elf_file *file,
		      bool (*visit)(const char *name, const GElf_Sym *symbol, void *data),
		      void *data);

/* Finds a symbol that the file defines. */
bool elf_file_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol);

/* Whether a program defines or imports @name for dynamic linking or, if it is static, at all. */
bool elf_file_links(const struct elf_file *file, const char *name);

/* The function of this file that the loader puts in the GOT at @slot; 0 for any other. */
uint64_t elf_file_bound_function(const struct elf_file *file, uint64_t slot);

/* The first string with this @tag in the dynamic section that starts with @prefix, or NULL. */
const char *elf_file_dynamic(const struct elf_file *file, int64_t tag, const char *prefix);

/* The loaded segment that holds @address, as the file numbers addresses, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address);

/* Converts between the file's addresses and its offsets. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Reads up to @len bytes at @address, and returns how many. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t len);

bool elf_file_build_id(const struct elf_file *file, char id[BUILD_ID_SIZE]);

#endif
