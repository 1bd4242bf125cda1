/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where a Ruby's code makes, frees and moves objects. It needs no local symbol. */
#ifndef RPROF_INSPECT_CODE_ALLOC_POINTS_H
#define RPROF_INSPECT_CODE_ALLOC_POINTS_H

#include <rprof/alloc.h>

#include "inspect/elf/elf.h"

struct alloc_point {
	uint64_t address; /* as the file numbers them */
	struct rprof_point what;
};

struct alloc_points {
	struct alloc_point *list;
	size_t count;
	unsigned int found[RPROF_NR_POINT_KINDS];
	unsigned int unprobed; /* places that make objects at no point of the list */

	uint32_t page_free_slots, page_freelist; /* if a refill was found */
};

/* The caller frees the list. */
struct alloc_points alloc_points_find(const struct elf_file *file, uint8_t moved_destination);

#endif
