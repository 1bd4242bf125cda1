/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps what is read of large files from using up the sandbox's memory. */
#ifndef RPROF_INSPECT_ELF_ROOM_H
#define RPROF_INSPECT_ELF_ROOM_H

#include "inspect/elf/elf.h"

/* The bytes that reading @section takes, with those that it inflates to. Sums cannot overflow. */
uint64_t room_of_section(Elf_Scn *section);

/* Whether @bytes more leave enough for the rest. Lines must also leave enough for names. */
bool room_for_names(uint64_t bytes);
bool room_for_lines(uint64_t bytes);

#endif
