// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells from a file's code alone who has called a function, such as glibc's stub of system calls. */
#include <stdlib.h>

#include "inspect/arch/disasm.h"
#include "inspect/arch/scan.h"
#include "inspect/code/callers.h"

static bool exports(const char *name, const GElf_Sym *symbol, void *start)
{
	return symbol->st_value == *(const uint64_t *)start &&
	       GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
}

static bool note_next(const struct insn *insn, void *next)
{
	*(uint64_t *)next = insn->address;
	return insn->kind != INSN_CALL;
}

uint64_t sole_return_address(const struct elf_file *file, uint64_t address)
{
	struct addresses calls = {};
	struct code_range range;
	uint64_t next = 0;

	if (!unwind_function(file, address, &range) ||
	    elf_file_symbols(file, exports, &range.start))
		return 0;
	scan_calls(file, range.start, &calls);
	if (calls.count == 1)
		disasm_range(file,
			     (struct code_range){ calls.list[0],
						  calls.list[0] + 2 * MAX_INSN_BYTES },
			     note_next, &next);
	free(calls.list);
	return next;
}
