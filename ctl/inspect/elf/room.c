// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps what is read of large files from using up the sandbox's memory. */
#include <sys/mman.h>
#include <sys/param.h>

#include "inspect/elf/room.h"

/* For allocations that cannot fail. The largest is a list of symbols, which follows its table. */
#define SPARE_AFTER_NAMES(bytes) MIN(4 * (bytes) + (16 << 20), 192 << 20)
#define SPARE_AFTER_LINES (384 << 20)

/* More than there is room for. */
#define HUGE_SECTION (1ULL << 32)

uint64_t room_of_section(Elf_Scn *section)
{
	GElf_Chdr inflated = {};
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
		return 0;
	/* libelf reads all of a section to get at its header. */
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!room_for_names(MIN(header.sh_size, HUGE_SECTION)) ||
	     !gelf_getchdr(section, &inflated)))
		return HUGE_SECTION;
	return MIN(header.sh_size, HUGE_SECTION) + MIN(inflated.ch_size, HUGE_SECTION);
}

/* The limit is on address space, so a mapping that is never touched tests it. */
static bool can_map(uint64_t bytes)
{
	void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return trial != MAP_FAILED && !munmap(trial, bytes);
}

bool room_for_names(uint64_t bytes)
{
	return can_map(bytes + SPARE_AFTER_NAMES(bytes));
}

bool room_for_lines(uint64_t bytes)
{
	return can_map(bytes + SPARE_AFTER_LINES);
}
