// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads x86-64 machine code, with capstone. */
#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "inspect/arch/disasm.h"

/* Of one function with its pieces. Several times the largest of a Ruby, its interpreter's loop. */
#define MAX_FUNCTION_BYTES (1 << 20)
/* A libruby has 4 MiB of code. */
#define MAX_SEGMENT_BYTES (256 << 20)

static struct insn summarise(csh handle, const cs_insn *raw)
{
	const cs_x86 *x86 = &raw->detail->x86;
	struct insn insn = { .address = raw->address, .detail = raw };

	if (cs_insn_group(handle, raw, CS_GRP_CALL))
		insn.kind = INSN_CALL;
	else if (cs_insn_group(handle, raw, CS_GRP_JUMP))
		insn.kind = INSN_JUMP;
	else if (raw->id == X86_INS_RET)
		insn.kind = INSN_RETURN;
	insn.last = raw->id == X86_INS_RET || raw->id == X86_INS_JMP || raw->id == X86_INS_HLT ||
		    raw->id == X86_INS_UD2 || raw->id == X86_INS_INT3 ||
		    (raw->id == X86_INS_ADD && !raw->bytes[0]);

	for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
		if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RIP)
			insn.data = raw->address + raw->size + op->mem.disp;
		else if (op->type == X86_OP_IMM && insn.kind != INSN_OTHER)
			insn.target = op->imm;
		/* Code that is not position-independent has its addresses as immediates. */
		else if (op->type == X86_OP_IMM && raw->id == X86_INS_MOV && !insn.data)
			insn.data = op->imm;
	}
	return insn;
}

/* Of the ModRM byte at @at, with the rest of the address that it begins. */
static size_t operand_length(const uint8_t *at)
{
	const uint8_t mod = at[0] >> 6, has_sib = mod != 3 && (at[0] & 7) == 4;
	const bool has_no_base = !mod && (at[has_sib] & 7) == 5;

	return 1 + has_sib + (mod == 2 || has_no_base ? 4 : mod == 1);
}

/*
 * Capstone 4 lacks the instructions of the shadow stack, which -fcf-protection puts in every
 * __builtin_setjmp(), and many of AVX-512. None of them jumps. Gives 0 for anything else.
 */
static size_t recent_length(const uint8_t *at)
{
	size_t start, map = 1;
	uint8_t opcode;

	if (at[0] == 0xf3) {
		start = (at[1] & 0xf0) == 0x40 ? 2 : 1;
		if (at[start] != 0x0f || (at[start + 1] != 0x1e && at[start + 1] != 0xae))
			return 0;
		return start + 2 + operand_length(at + start + 2);
	}
	if (at[0] != 0xc5 && at[0] != 0xc4 && at[0] != 0x62)
		return 0;
	start = at[0] == 0xc5 ? 2 : at[0] == 0xc4 ? 3 : 4;
	if (at[0] != 0xc5)
		map = at[1] & 7;
	opcode = at[start];
	return start + 1 + operand_length(at + start + 1) +
	       (map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
					  (opcode >= 0xc4 && opcode <= 0xc6))));
}

/* As cs_disasm_iter(). What capstone lacks becomes X86_INS_INVALID, without operands. */
static bool decode(csh handle, const uint8_t **at, size_t *left, uint64_t *address, cs_insn *raw)
{
	uint8_t bytes[sizeof(raw->bytes)] = {};

	if (cs_disasm_iter(handle, at, left, address, raw))
		return true;
	memcpy(bytes, *at, *left < sizeof(bytes) ? *left : sizeof(bytes));
	memset(raw->detail, 0, sizeof(*raw->detail));
	raw->id = X86_INS_INVALID;
	raw->address = *address;
	raw->size = recent_length(bytes);
	if (!raw->size || raw->size > *left)
		return false;
	*at += raw->size;
	*left -= raw->size;
	*address += raw->size;
	return true;
}

bool disasm_bytes(const uint8_t *at, struct code_range range, insn_visitor *visit, void *data)
{
	size_t left = range.end - range.start;
	bool whole;
	cs_insn *raw;
	csh handle;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
		return false;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	raw = cs_malloc(handle);

	for (whole = raw; whole && left;) {
		struct insn insn;

		whole = decode(handle, &at, &left, &range.start, raw);
		if (!whole)
			break;
		insn = summarise(handle, raw);
		if (visit(&insn, data))
			break;
	}
	cs_free(raw, 1);
	cs_close(&handle);
	return whole;
}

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

/* A PLT entry jumps through its slot of the GOT at once. */
static bool note_slot(const struct insn *insn, void *slot)
{
	if (insn->kind == INSN_JUMP)
		*(uint64_t *)slot = insn->data;
	return insn->detail->id != X86_INS_ENDBR64;
}

uint64_t disasm_destination(const struct elf_file *file, const struct insn *insn)
{
	uint64_t slot = insn->data;

	if (insn->kind != INSN_CALL && insn->kind != INSN_JUMP)
		return 0;
	if (insn->target)
		disasm_range(file,
			     (struct code_range){ insn->target, insn->target + RPROF_PLT_ENTRY },
			     note_slot, &slot);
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

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5

void disasm_callers(const struct elf_file *file, uint64_t function, struct pieces *callers)
{
	const struct tour tour = { .file = file, .pieces = callers };
	const GElf_Phdr *segment = elf_file_segment(file, function);
	const size_t stated =
		segment && segment->p_filesz <= MAX_SEGMENT_BYTES ? segment->p_filesz : 0;
	uint8_t *bytes = xzalloc(stated + CALL_BYTES);
	const uint8_t *end =
		bytes + (stated ? elf_file_read(file, segment->p_vaddr, bytes, stated) : 0);

	callers->count = 0;
	for (const uint8_t *at = bytes; (at = memchr(at, CALL_OPCODE, end - at)); at++) {
		const uint64_t address = segment->p_vaddr + (at - bytes);
		int32_t distance;

		memcpy(&distance, at + 1, sizeof(distance));
		if (address + CALL_BYTES + distance == function)
			add_piece(&tour, address);
	}
	free(bytes);
}
