// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows machine code through a function and its jumps, on any processor. */
#include <stdlib.h>

#include "inspect/arch/disasm.h"
#include "inspect/arch/scan.h"

/* Of one function with its pieces. Several times the largest of a Ruby, its interpreter's loop. */
#define MAX_FUNCTION_BYTES (1 << 20)

bool disasm_range(const struct elf_file *file, struct code_range range, insn_visitor *visit,
		  void *data)
{
	const size_t size = range.end - range.start;
	uint8_t *bytes;
	bool whole;

	if (size > MAX_FUNCTION_BYTES)
		return false;
	bytes = xreallocarray(NULL, size + 1, 1);
	whole = elf_file_read(file, range.start, bytes, size) == size &&
		disasm_bytes(bytes, range, visit, data);
	free(bytes);
	return whole;
}

uint64_t disasm_destination(const struct elf_file *file, const struct insn *insn)
{
	uint64_t slot = insn->data;

	if (insn->kind != INSN_CALL && insn->kind != INSN_JUMP)
		return 0;
	if (insn->target)
		slot = disasm_plt_slot(file, insn->target);
	return slot ? elf_file_bound_function(file, slot) : insn->target;
}

struct tour {
	const struct elf_file *file;
	struct pieces *pieces;
	insn_visitor *visit;
	void *data;
	bool stopped;
};

static bool has_address(const struct pieces *pieces, uint64_t address)
{
	for (size_t i = 0; i < pieces->count; i++)
		if (address >= pieces->ranges[i].start && address < pieces->ranges[i].end)
			return true;
	return false;
}

static void add_piece(const struct tour *tour, uint64_t address)
{
	struct pieces *pieces = tour->pieces;

	if (address && pieces->count < MAX_PIECES && !has_address(pieces, address))
		pieces->count +=
			unwind_function(tour->file, address, &pieces->ranges[pieces->count]);
}

static bool follow_jumps(const struct insn *insn, void *data)
{
	struct tour *tour = data;

	if (insn->kind == INSN_JUMP && !has_address(tour->pieces, insn->target))
		add_piece(tour, disasm_destination(tour->file, insn));
	tour->stopped = tour->visit && tour->visit(insn, tour->data);
	return tour->stopped;
}

bool disasm_function(const struct elf_file *file, uint64_t address, struct pieces *pieces,
		     insn_visitor *visit, void *data)
{
	struct tour tour = { file, pieces, visit, data, false };
	uint64_t bytes = 0;

	pieces->count = 0;
	add_piece(&tour, address);
	for (size_t i = 0; i < pieces->count && !tour.stopped; i++) {
		bytes += pieces->ranges[i].end - pieces->ranges[i].start;
		if (bytes > MAX_FUNCTION_BYTES ||
		    !disasm_range(file, pieces->ranges[i], follow_jumps, &tour))
			return false;
	}
	return pieces->count;
}

void disasm_callers(const struct elf_file *file, uint64_t function, struct pieces *callers)
{
	const struct tour tour = { .file = file, .pieces = callers };
	struct addresses calls = {};

	callers->count = 0;
	scan_calls(file, function, &calls);
	for (size_t i = 0; i < calls.count; i++)
		add_piece(&tour, calls.list[i]);
	free(calls.list);
}
