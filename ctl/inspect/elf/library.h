/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names the addresses of one library or program, from all that is known of it. */
#ifndef RPROF_INSPECT_ELF_LIBRARY_H
#define RPROF_INSPECT_ELF_LIBRARY_H

#include "capture/format.h"
#include "inspect/elf/label.h"
#include "inspect/elf/lines.h"

struct library;

/* Addresses are the file's own. */
struct code_name {
	struct code_range alike; /* those that have this name */
	uint64_t function; /* where it starts; 0 if that is not known */
	enum capture_part part;
	char label[LABEL_SIZE];
	struct source_line source; /* its line is 0 if there is none */
};

/* Takes over @file. Returns NULL if that is. */
struct library *library_open(struct elf_file *file);
const struct elf_file *library_file(const struct library *library);

/* Looks for its debug files as @pid, which has it at @path. False if another process should too. */
bool library_find_debug(struct library *library, pid_t pid, const char *path);

/* What has no symbol is named after @base_name, the file's. */
void library_name(struct library *library, const char *base_name, uint64_t address,
		  struct code_name *name);

#endif
