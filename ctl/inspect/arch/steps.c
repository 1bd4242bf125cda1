// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a function as steps, on any processor. */
#include <stdlib.h>

#include "inspect/arch/steps.h"
#include "lib/compare.h"

/* Several times the GC's largest function. The interpreter's loop is of no interest. */
#define MAX_ROUTINE_BYTES 32768

size_t routine_index(const struct routine *routine, uint64_t address)
{
	const struct step *step = NULL;

	_Static_assert(!offsetof(struct step, address), "a step is ordered by its first word");
	if (routine->count)
		step = bsearch(&address, routine->steps, routine->count, sizeof(*step), by_u64);
	return step ? (size_t)(step - routine->steps) : routine->count;
}

bool routine_read(const struct elf_file *file, uint64_t address, struct routine *routine)
{
	*routine = (struct routine){};
	if (!unwind_function(file, address, &routine->range) ||
	    routine->range.end - routine->range.start > MAX_ROUTINE_BYTES)
		return false;

	/* What precedes bytes that cannot be decoded is still good. */
	routine_decode(file, routine);
	for (size_t i = 0; i < routine->count; i++) {
		const size_t to = routine_index(routine, routine->steps[i].target);

		if (to < routine->count)
			routine->steps[to].joined = true;
	}
	return routine->count;
}
