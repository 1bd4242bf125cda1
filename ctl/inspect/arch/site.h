/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides where a uprobe may go. Addresses are the file's own. */
#ifndef RPROF_INSPECT_ARCH_SITE_H
#define RPROF_INSPECT_ARCH_SITE_H

#include "inspect/arch/disasm.h"

/*
 * Whether the kernel takes a uprobe on the instruction at @address, fires it once each time, and
 * has the instruction do what it would have done.
 */
bool site_is_safe(const struct elf_file *file, uint64_t address);

/* Whether it is, and takes one trap and not two. */
bool site_is_cheap(const struct elf_file *file, uint64_t address);

/* Whether the instruction may change an argument, the stack pointer or the return address. */
bool site_disturbs_call(const struct insn *insn);

/*
 * A safe site that each call of the function at @entry passes once, before it does anything else of
 * note; 0 if there is none. With @intact, the arguments and the stack pointer are still the call's.
 */
uint64_t site_of_entry(const struct elf_file *file, uint64_t entry, bool intact);

/* The same with @intact, but if it can, at a cheap one. */
uint64_t site_of_hot_entry(const struct elf_file *file, uint64_t entry);

#endif
