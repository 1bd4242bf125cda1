// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What an arm64 instruction does to the registers. */
#include "inspect/arch/arm64/insn.h"

const uint8_t result_register = 0, stack_register = STACK_POINTER, frame_register = FRAME_POINTER;
const uint64_t argument_registers = REGISTER_BIT(8) - 1;

uint8_t register_number(unsigned int reg)
{
	switch (reg) {
	case ARM64_REG_X0 ... ARM64_REG_X28:
		return reg - ARM64_REG_X0;
	case ARM64_REG_W0 ... ARM64_REG_W30:
		return reg - ARM64_REG_W0;
	case ARM64_REG_X29:
		return FRAME_POINTER;
	case ARM64_REG_X30:
		return LINK_REGISTER;
	case ARM64_REG_SP:
	case ARM64_REG_WSP:
		return STACK_POINTER;
	default:
		return NO_REGISTER;
	}
}

uint8_t register_size(unsigned int reg)
{
	switch (reg) {
	case ARM64_REG_INVALID:
		return 0;
	case ARM64_REG_B0 ... ARM64_REG_B31:
		return 1;
	case ARM64_REG_H0 ... ARM64_REG_H31:
		return 2;
	case ARM64_REG_W0 ... ARM64_REG_W30:
	case ARM64_REG_S0 ... ARM64_REG_S31:
	case ARM64_REG_WZR:
		return 4;
	case ARM64_REG_Q0 ... ARM64_REG_Q31:
		return 16;
	default:
		return 8;
	}
}

struct access access_of(const cs_insn *raw)
{
	/* A size of 0 is that of the register. */
	static const struct {
		uint16_t store, load;
		uint8_t count, size;
	} kinds[] = {
		{ ARM64_INS_STR, ARM64_INS_LDR, 1, 0 },
		{ ARM64_INS_STP, ARM64_INS_LDP, 2, 0 },
		{ ARM64_INS_STUR, ARM64_INS_LDUR, 1, 0 },
		{ ARM64_INS_STRB, ARM64_INS_LDRB, 1, 1 },
		{ ARM64_INS_STURB, ARM64_INS_LDURB, 1, 1 },
		{ ARM64_INS_STRH, ARM64_INS_LDRH, 1, 2 },
		{ ARM64_INS_STURH, ARM64_INS_LDURH, 1, 2 },
		{ ARM64_INS_STRH, ARM64_INS_LDRSH, 1, 2 },
		{ ARM64_INS_STR, ARM64_INS_LDRSW, 1, 4 },
	};
	const cs_arm64 *arm = &raw->detail->arm64;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const cs_arm64_op *memory = arm->operands + kinds[i].count;

		/* A load of a literal has no operand in memory. */
		if ((raw->id != kinds[i].store && raw->id != kinds[i].load) ||
		    memory->type != ARM64_OP_MEM)
			continue;
		return (struct access){
			.count = kinds[i].count,
			.size = kinds[i].size ?: register_size(arm->operands->reg),
			.stores = raw->id == kinds[i].store,
			.memory = memory,
			.advance = arm->op_count > kinds[i].count + 1 ? memory[1].imm :
				   arm->writeback		      ? memory->mem.disp :
									0,
		};
	}
	return (struct access){};
}

static uint64_t bit_of(unsigned int reg)
{
	return REGISTER_BIT(register_number(reg)) & ~REGISTER_BIT(NO_REGISTER);
}

uint64_t clobbers_of(const cs_insn *raw)
{
	const cs_arm64 *arm = &raw->detail->arm64;
	const struct access access = access_of(raw);
	uint64_t mask = 0, all = 0;

	switch (raw->id) {
	case ARM64_INS_INVALID:
		return ~REGISTER_BIT(STACK_POINTER);
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return CALLER_SAVED;
	case ARM64_INS_BR:
	case ARM64_INS_CBNZ:
	case ARM64_INS_CBZ:
	case ARM64_INS_CCMN:
	case ARM64_INS_CCMP:
	case ARM64_INS_CMN:
	case ARM64_INS_CMP:
	case ARM64_INS_RET:
	case ARM64_INS_TBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TST:
		return 0;
	case ARM64_INS_SVC:
		return REGISTER_BIT(result_register);
	}
	/* Whatever has an operand in memory may write all of those before it. */
	for (const cs_arm64_op *op = arm->operands; op < arm->operands + arm->op_count; op++) {
		if (op->type == ARM64_OP_MEM)
			return (access.stores ? 0 : all) |
			       (arm->writeback ? bit_of(op->mem.base) : 0);
		all |= op->type == ARM64_OP_REG ? bit_of(op->reg) : 0;
		if (op == arm->operands)
			mask = all;
	}
	return mask;
}

bool constant_of(const struct constants *constants, const cs_arm64_op *op, uint64_t *value)
{
	if (op->ext || (op->shift.type && op->shift.type != ARM64_SFT_LSL))
		return false;
	if (op->type == ARM64_OP_IMM)
		*value = op->imm;
	else if (op->type == ARM64_OP_REG && is_zero_register(op->reg))
		*value = 0;
	else if (op->type == ARM64_OP_REG && constants->known & bit_of(op->reg))
		*value = constants->values[register_number(op->reg)];
	else
		return false;
	*value <<= op->shift.value % 64;
	return true;
}

/* The constant that the instruction gives its first operand. */
static bool result_of(const struct constants *constants, const cs_insn *raw, uint64_t *value)
{
	const cs_arm64_op *op = raw->detail->arm64.operands;
	uint64_t other;

	if (raw->detail->arm64.op_count < 2 || !constant_of(constants, &op[1], value))
		return false;
	switch (raw->id) {
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
		return true;
	case ARM64_INS_MOVN:
		*value = ~*value;
		return true;
	case ARM64_INS_MOVK:
		if (!constant_of(constants, &op[0], &other))
			return false;
		*value |= other & ~(0xffffULL << op[1].shift.value % 64);
		return true;
	case ARM64_INS_ADD:
	case ARM64_INS_ORR:
		if (!constant_of(constants, &op[2], &other))
			return false;
		*value = raw->id == ARM64_INS_ADD ? *value + other : *value | other;
		return true;
	default:
		return false;
	}
}

void constants_follow(struct constants *constants, const cs_insn *raw)
{
	const cs_arm64_op *op = raw->detail->arm64.operands;
	const struct access access = access_of(raw);
	uint64_t lost = clobbers_of(raw), value;
	const bool made = result_of(constants, raw, &value);
	const bool is_address =
		made && (raw->id == ARM64_INS_ADR || raw->id == ARM64_INS_ADRP ||
			 (op[1].type == ARM64_OP_REG && constants->addresses & bit_of(op[1].reg)));

	/* What an epilogue restores, the code after it still has from before. */
	if (access.count == 2 && access.memory->mem.base == ARM64_REG_SP)
		lost &= CALLER_SAVED;
	constants->known &= ~lost;
	constants->addresses &= ~lost;
	if (!made)
		return;
	constants->values[register_number(op->reg)] = register_size(op->reg) < 8 ? (uint32_t)value :
										   value;
	constants->known |= bit_of(op->reg);
	constants->addresses |= is_address ? bit_of(op->reg) : 0;
}
