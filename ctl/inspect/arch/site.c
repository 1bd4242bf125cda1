// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moves a function's probe on from an entry that cannot bear it, or bears it dearly. */
#include "base/arch.h"
#include "inspect/arch/site.h"

bool site_is_cheap(const struct elf_file *file, uint64_t address)
{
	uint8_t code[4] = {};

	elf_file_read(file, address, code, sizeof(code));
	return rprof_uprobe_emulates(code) && site_is_safe(file, address);
}

struct move {
	const struct elf_file *file;
	bool intact, emulated;
	uint64_t entry, site;
};

static bool try_site(const struct insn *insn, void *data)
{
	struct move *move = data;

	if ((move->emulated ? site_is_cheap : site_is_safe)(move->file, insn->address))
		move->site = insn->address;
	return move->site || insn->kind != INSN_OTHER || (move->intact && site_disturbs_call(insn));
}

/* The head of a loop is passed many times in one call. */
static bool reject_if_reentered(const struct insn *insn, void *data)
{
	struct move *move = data;

	if (insn->target > move->entry && insn->target <= move->site)
		move->site = 0;
	return !move->site;
}

static uint64_t move_on(struct move move)
{
	struct code_range range;
	struct pieces pieces;

	if (!unwind_function(move.file, move.entry, &range))
		return 0;
	disasm_range(move.file, (struct code_range){ move.entry, range.end }, try_site, &move);
	if (!move.site || move.site == move.entry)
		return move.site;
	return disasm_function(move.file, move.entry, &pieces, reject_if_reentered, &move) ?
		       move.site :
		       0;
}

uint64_t site_of_entry(const struct elf_file *file, uint64_t entry, bool intact)
{
	if (site_is_safe(file, entry))
		return entry;
	return move_on((struct move){ file, intact, .entry = entry });
}

uint64_t site_of_hot_entry(const struct elf_file *file, uint64_t entry)
{
	const uint64_t site = move_on((struct move){ file, true, true, .entry = entry });

	return site ?: site_of_entry(file, entry, true);
}
