// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads x86-64 machine code, with capstone. */
#include <capstone/capstone.h>
#include <string.h>

#include "base/arch.h"
#include "inspect/arch/disasm.h"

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

/* A PLT entry jumps through its slot of the GOT at once. */
static bool note_slot(const struct insn *insn, void *slot)
{
	if (insn->kind == INSN_JUMP)
		*(uint64_t *)slot = insn->data;
	return insn->detail->id != X86_INS_ENDBR64;
}

uint64_t disasm_plt_slot(const struct elf_file *file, uint64_t address)
{
	uint64_t slot = 0;

	disasm_range(file, (struct code_range){ address, address + RPROF_PLT_ENTRY }, note_slot,
		     &slot);
	return slot;
}
