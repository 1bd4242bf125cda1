// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the interpreter's loop and the functions that enter it, in a file that may be stripped. */
#include "inspect/code/landmarks.h"
#include "inspect/arch/disasm.h"

static bool has_cold_part(const struct insn *insn, void *pieces)
{
	return ((const struct pieces *)pieces)->count > 1;
}

static void take(struct rprof_range *to, size_t max, const struct pieces *from)
{
	for (size_t i = 0; i < from->count && i < max; i++)
		to[i] = (struct rprof_range){ from->ranges[i].start,
					      from->ranges[i].end - from->ranges[i].start };
}

struct rprof_landmarks landmarks_around(const struct elf_file *file, uint64_t address)
{
	struct rprof_landmarks found = {};
	struct pieces loop, callers = {};

	disasm_function(file, address, &loop, has_cold_part, &loop);
	take(found.interpreter, ARRAY_SIZE(found.interpreter), &loop);
	/* An instruction that is seldom run has its code in the cold part. */
	for (size_t i = 0; i < loop.count && !callers.count; i++)
		disasm_callers(file, loop.ranges[i].start, &callers);
	take(found.seams, ARRAY_SIZE(found.seams), &callers);
	return found;
}
