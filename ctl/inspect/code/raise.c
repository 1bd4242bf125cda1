// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the function through which every exception is raised.
 *
 * setup_exception() in eval.c calls setjmp(), so it is never inlined. It lies a few calls below
 * rb_exc_raise(), and is the one that prints exceptions under ruby --debug.
 */
#include <string.h>

#include "inspect/arch/disasm.h"
#include "inspect/code/raise.h"

/* It is among the first twenty, even without optimisation. */
#define MAX_FUNCTIONS 96
/* A Ruby takes about 500. This bounds the work on any other file. */
#define MAX_INSNS 50000

struct search {
	const struct elf_file *file;
	uint64_t functions[MAX_FUNCTIONS];
	size_t count;
	size_t nr_insns;
	bool found;
};

static bool is_debug_message(const struct elf_file *file, uint64_t address)
{
	char text[sizeof("Exception `%")] = "";

	elf_file_read(file, address, text, sizeof(text) - 1);
	return !strcmp(text, "Exception `%") || !strcmp(text, "Exception '%");
}

static bool study(const struct insn *insn, void *data)
{
	struct search *search = data;
	size_t i = 0;

	if (insn->kind == INSN_CALL && insn->target && search->count < MAX_FUNCTIONS) {
		while (i < search->count && search->functions[i] != insn->target)
			i++;
		/* What goes through the PLT is exported, and so is something else. */
		if (i == search->count && disasm_destination(search->file, insn) == insn->target)
			search->functions[search->count++] = insn->target;
	}
	search->found = insn->kind == INSN_OTHER && insn->data &&
			is_debug_message(search->file, insn->data);
	return search->found || ++search->nr_insns >= MAX_INSNS;
}

uint64_t raise_point(const struct elf_file *file)
{
	struct search search = { .file = file };
	struct pieces pieces;
	GElf_Sym symbol;

	if (elf_file_symbol(file, "rb_exc_raise", &symbol))
		search.functions[search.count++] = symbol.st_value;
	for (size_t i = 0; i < search.count && search.nr_insns < MAX_INSNS; i++)
		if (disasm_function(file, search.functions[i], &pieces, study, &search) &&
		    search.found)
			return search.functions[i];
	return 0;
}
