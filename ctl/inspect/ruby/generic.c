// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the VM's table of the instance variables that have no room in their objects.
 *
 * Its variable is static, but rb_free_generic_ivar() is public and loads it within a few dozen
 * instructions. That works while the table is still empty, and needs no search of the process.
 */
#include "inspect/arch/disasm.h"
#include "inspect/ruby/generic.h"
#include "inspect/ruby/memory.h"

/* Without optimisation, generic_ivtbl_no_ractor_check() calls generic_ivtbl(), which loads it. */
#define MAX_FUNCTIONS 32
/* Several times the size of any of those. */
#define MAX_BYTES 2048

struct search {
	const struct ruby *ruby;
	struct rprof_reader reader;
	struct code_range functions[MAX_FUNCTIONS];
	size_t count;
	uint64_t variable;
};

/* What the file's @variable points to, if that is an st_table with keys that are numbers; or 0. */
static uint64_t table_at(struct search *s, uint64_t variable)
{
	struct rprof_reader *r = &s->reader;
	const uint64_t table = rprof_word(r, s->ruby->bias + variable);
	const uint64_t compare = rprof_word(r, rprof_word(r, table + r->vm->layout.st_type));

	return !rprof_recover(r) && compare == r->vm->numcmp ? table : 0;
}

/* What starts no function is a branch, or an entry of the PLT. */
static void add_function(struct search *s, uint64_t address)
{
	struct code_range range;

	if (address && s->count < MAX_FUNCTIONS &&
	    unwind_function(s->ruby->binary->file, address, &range) && range.start == address &&
	    range.end - range.start <= MAX_BYTES)
		s->functions[s->count++] = range;
}

static bool note_insn(const struct insn *insn, void *data)
{
	struct search *s = data;

	if (insn->kind == INSN_OTHER && insn->data && table_at(s, insn->data))
		s->variable = insn->data;
	add_function(s, insn->target);
	return s->variable;
}

uint64_t generic_find_table(struct rprof_memory *memory, const struct ruby *ruby)
{
	struct binary *binary = ruby->binary;
	struct search s = {
		.ruby = ruby,
		.reader = memory_reader(memory, &ruby->vm),
		.variable = binary->generic_ivars,
	};

	if (!ruby->vm.numcmp || ruby->vm.layout.st_size == RPROF_ABSENT)
		return 0;
	add_function(&s, binary->symbols[SYMBOL_FREE_GENERIC]);
	for (size_t i = 0; i < s.count && !s.variable; i++)
		disasm_range(binary->file, s.functions[i], note_insn, &s);
	binary->generic_ivars = s.variable;
	return s.variable ? table_at(&s, s.variable) : 0;
}
