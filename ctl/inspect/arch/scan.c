// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a file's code for the processors' scans. */
#include <stdlib.h>

#include "inspect/arch/scan.h"
#include "lib/array.h"

/* Of all segments together; a libruby has a few MiB. */
#define MAX_CODE_BYTES (256 << 20)

bool scan_next(const struct elf_file *file, struct segment *segment)
{
	free(segment->code);
	while (segment->next < file->nr_segments) {
		const GElf_Phdr *s = &file->segments[segment->next++];

		if (!(s->p_flags & PF_X) || s->p_filesz > MAX_CODE_BYTES - segment->spent)
			continue;
		segment->spent += s->p_filesz;
		segment->start = s->p_vaddr;
		segment->code = xzalloc(s->p_filesz + SCAN_LOOKAHEAD);
		segment->size = elf_file_read(file, s->p_vaddr, segment->code, s->p_filesz);
		return true;
	}
	return false;
}

void scan_note(struct addresses *found, uint64_t address)
{
	if (found->count < MAX_CANDIDATES)
		array_append(found->list, found->count, address);
}
