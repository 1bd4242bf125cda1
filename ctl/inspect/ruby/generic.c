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

struct search {
	const struct ruby *ruby;
	struct rprof_reader reader;
	uint64_t functions[MAX_FUNCTIONS];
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

static bool note_insn(const struct insn *insn, void *data)
{
	struct search *s = data;

	if (insn->kind == INSN_OTHER && insn->data && table_at(s, insn->data))
		s->variable = insn->data;
	else if (insn->kind == INSN_CALL && insn->target && s->count < MAX_FUNCTIONS)
		s->functions[s->count++] = insn->target;
	return s->variable;
}

uint64_t generic_find_table(struct rprof_memory *memory, const struct ruby *ruby)
{
	struct binary *binary = ruby->binary;
	struct search s = {
		.ruby = ruby,
		.reader = memory_reader(memory, &ruby->vm),
		.functions = { binary->symbols[SYMBOL_FREE_GENERIC] },
		.count = 1,
		.variable = binary->generic_ivars,
	};
	struct pieces pieces;

	if (!ruby->vm.numcmp || ruby->vm.layout.st_size == RPROF_ABSENT)
		return 0;
	for (size_t i = 0; i < s.count && !s.variable; i++)
		disasm_function(binary->file, s.functions[i], &pieces, note_insn, &s);
	binary->generic_ivars = s.variable;
	return s.variable ? table_at(&s, s.variable) : 0;
}
