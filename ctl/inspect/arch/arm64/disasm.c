// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads arm64 machine code, with capstone. */
#include <string.h>

#include "base/arch.h"
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/disasm.h"

/* One instruction names no address, so these remember what those before it have made. */
struct reading {
	struct constants constants;
	/* The address that each register was loaded from, or 0. */
	uint64_t origins[NO_REGISTER + 1];
};

static void take_flow(struct insn *insn, const struct reading *reading)
{
	static const enum insn_kind indirect[] = { INSN_JUMP, INSN_CALL, INSN_RETURN, INSN_OTHER };
	const cs_insn *raw = insn->detail;
	const cs_arm64 *arm = &raw->detail->arm64;
	const uint32_t word = word_at(raw->bytes);

	switch (raw->id) {
	case ARM64_INS_B:
	case ARM64_INS_BL:
	case ARM64_INS_CBNZ:
	case ARM64_INS_CBZ:
	case ARM64_INS_TBNZ:
	case ARM64_INS_TBZ:
		insn->kind = raw->id == ARM64_INS_BL ? INSN_CALL : INSN_JUMP;
		insn->target = arm->operands[arm->op_count - 1].imm;
		insn->last = raw->id == ARM64_INS_B && !arm->cc;
		return;
	}
	insn->last = raw->id == ARM64_INS_BRK || !word;
	if (IS_INDIRECT(word)) {
		insn->kind = indirect[INDIRECT_KIND(word)];
		insn->last = insn->kind != INSN_CALL;
		insn->data = reading->origins[INDIRECT_REGISTER(word)];
	}
}

static uint64_t address_in(const struct constants *constants, unsigned int reg)
{
	const uint8_t number = register_number(reg);

	return constants->addresses & REGISTER_BIT(number) ? constants->values[number] : 0;
}

static struct insn summarise(struct reading *reading, const cs_insn *raw)
{
	const cs_arm64_op *first = raw->detail->arm64.operands;
	const struct access access = access_of(raw);
	struct insn insn = { .address = raw->address, .detail = raw };

	take_flow(&insn, reading);
	if (access.count && !access.memory->mem.index &&
	    address_in(&reading->constants, access.memory->mem.base))
		insn.data = address_in(&reading->constants, access.memory->mem.base) +
			    access.memory->mem.disp;

	constants_follow(&reading->constants, raw);
	for (uint64_t left = clobbers_of(raw); left; left &= left - 1)
		reading->origins[__builtin_ctzll(left)] = 0;
	if (access.count && !access.stores)
		reading->origins[register_number(first->reg)] = insn.data;
	if (raw->id == ARM64_INS_ADD || raw->id == ARM64_INS_ADR)
		insn.data = address_in(&reading->constants, first->reg);
	return insn;
}

/* What capstone lacks, such as the atomics in version 4, becomes ARM64_INS_INVALID. */
static void decode(csh handle, const uint8_t *at, uint64_t address, cs_insn *raw)
{
	size_t left = INSN_BYTES;

	if (cs_disasm_iter(handle, &at, &left, &address, raw))
		return;
	memset(raw->detail, 0, sizeof(*raw->detail));
	memcpy(raw->bytes, at, INSN_BYTES);
	raw->id = ARM64_INS_INVALID;
	raw->address = address;
	raw->size = INSN_BYTES;
}

bool disasm_bytes(const uint8_t *at, struct code_range range, insn_visitor *visit, void *data)
{
	struct reading reading = {};
	bool stopped = false;
	cs_insn *raw;
	csh handle;

	if (range.start % INSN_BYTES || cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) != CS_ERR_OK)
		return false;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	raw = cs_malloc(handle);

	for (; raw && !stopped && range.end - range.start >= INSN_BYTES;
	     range.start += INSN_BYTES) {
		struct insn insn;

		decode(handle, at, range.start, raw);
		at += INSN_BYTES;
		insn = summarise(&reading, raw);
		stopped = visit(&insn, data);
	}
	cs_free(raw, 1);
	cs_close(&handle);
	return stopped || range.start == range.end;
}

/* A PLT entry changes only the two registers that are kept for it. */
static bool note_slot(const struct insn *insn, void *slot)
{
	if (insn->kind == INSN_JUMP)
		*(uint64_t *)slot = insn->data;
	return insn->kind != INSN_OTHER ||
	       clobbers_of(insn->detail) & ~(REGISTER_BIT(16) | REGISTER_BIT(17));
}

uint64_t disasm_plt_slot(const struct elf_file *file, uint64_t address)
{
	uint64_t slot = 0;

	disasm_range(file, (struct code_range){ address, address + RPROF_PLT_ENTRY }, note_slot,
		     &slot);
	return slot;
}
