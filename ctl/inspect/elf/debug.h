/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the symbols and the DWARF that stripping took out of a file. */
#ifndef RPROF_INSPECT_ELF_DEBUG_H
#define RPROF_INSPECT_ELF_DEBUG_H

#include "inspect/elf/elf.h"

/* The separate debug file of what @pid has at @path: by its build id, or else by .gnu_debuglink. */
struct elf_file *debug_open_separate(const struct elf_file *file, pid_t pid, const char *path);

/* MiniDebugInfo: the compressed symbol table that Fedora and its kin leave in .gnu_debugdata. */
struct elf_file *debug_open_mini(const struct elf_file *file);

/* The file into which dwz has moved a part of @file's DWARF. */
struct elf_file *debug_open_shared(const struct elf_file *file);

#endif
