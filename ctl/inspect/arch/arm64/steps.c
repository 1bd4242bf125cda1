// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reduces arm64 machine code to steps.
 *
 * No instruction stores a constant or changes memory in place, so a store is judged by how its
 * register was made.
 */
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/disasm.h"
#include "lib/array.h"

/* How a register came by its value. */
struct history {
	bool loaded; /* from @base + @offset, and since then only added to */
	bool added, added_register;
	uint8_t base;
	int64_t offset;
	uint32_t sets, clears;
};

struct reading {
	struct routine *routine;
	struct constants constants;
	struct history histories[NO_REGISTER + 1];
};

static struct history history_of(const struct reading *reading, const cs_arm64_op *op)
{
	const uint8_t number = op->type == ARM64_OP_REG ? register_number(op->reg) : NO_REGISTER;

	if (number == NO_REGISTER)
		return (struct history){};
	return reading->histories[number];
}

static struct history after_sum(const struct reading *reading, const cs_arm64_op *op)
{
	const struct history left = history_of(reading, &op[1]),
			     right = history_of(reading, &op[2]);
	/* Of two members, the one that is added is more often widened, or second in a chain. */
	struct history sum = left.loaded || op[2].ext ? left : right;

	sum.added = true;
	sum.added_register |= op[2].type == ARM64_OP_REG;
	sum.sets = sum.clears = 0;
	return sum;
}

/* That of the first operand. */
static struct history history_after(const struct reading *reading, const cs_insn *raw)
{
	const cs_arm64_op *op = raw->detail->arm64.operands;
	const struct history from = history_of(reading, &op[raw->id != ARM64_INS_BFI]);
	struct history bits = { .sets = from.sets, .clears = from.clears };
	uint64_t mask;

	switch (raw->id) {
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		return after_sum(reading, op);
	case ARM64_INS_ORR:
		bits.sets |= constant_of(&reading->constants, &op[2], &mask) ? mask : 0;
		return bits;
	case ARM64_INS_AND:
		bits.clears |= constant_of(&reading->constants, &op[2], &mask) ? ~mask : 0;
		return bits;
	case ARM64_INS_BFI:
		mask = ((1ULL << op[3].imm % 64) - 1) << op[2].imm % 64;
		bits.sets |= mask;
		bits.clears |= mask;
		return bits;
	default:
		return (struct history){};
	}
}

static void take_store(const struct reading *reading, struct step *step, const cs_arm64_op *from)
{
	const struct history history = history_of(reading, from);

	step->kind = STEP_STORE;
	step->immediate = constant_of(&reading->constants, from, &step->value);
	step->sets = history.sets;
	step->clears = history.clears;
	if (history.loaded && history.added && history.base == step->base &&
	    history.offset == step->offset) {
		step->kind = STEP_ADD;
		step->immediate = !history.added_register;
	}
}

/* A pair is two steps, of which the second changes all the registers. */
static void add_access(struct reading *reading, struct step step, const cs_insn *raw)
{
	const struct access access = access_of(raw);
	const cs_arm64_op *op = raw->detail->arm64.operands;
	const uint64_t clobbers = step.clobbers;
	struct history loaded[2];

	step.base = register_number(access.memory->mem.base);
	step.indexed = access.memory->mem.index;
	step.offset = access.memory->mem.disp;
	step.size = access.size;
	for (int i = 0; i < access.count; i++, step.address++, step.offset += access.size) {
		step.kind = STEP_LOAD;
		step.reg = register_number(op[i].reg);
		step.clobbers = i + 1 == access.count ? clobbers : 0;
		if (access.stores)
			take_store(reading, &step, &op[i]);
		loaded[i] = (struct history){ !step.indexed, .base = step.base, step.offset };
		array_append(reading->routine->steps, reading->routine->count, step);
	}
	for (int i = 0; i < access.count && !access.stores; i++)
		reading->histories[register_number(op[i].reg)] = loaded[i];
}

static void add_other(struct reading *reading, struct step step, const struct insn *insn)
{
	const cs_insn *raw = insn->detail;
	const cs_arm64_op *op = raw->detail->arm64.operands;
	const struct history history = history_after(reading, raw);

	if (insn->kind == INSN_CALL) {
		step.kind = STEP_CALL;
	} else if (insn->kind == INSN_JUMP) {
		step.kind = insn->last ? STEP_JUMP : STEP_BRANCH;
	} else if (insn->kind == INSN_RETURN) {
		step.kind = STEP_RETURN;
	} else if (step.clobbers && op->type == ARM64_OP_REG) {
		step.reg = register_number(op->reg);
		step.immediate = constant_of(&reading->constants, op, &step.value);
		if (raw->id == ARM64_INS_MOV && op[1].type == ARM64_OP_REG &&
		    register_size(op[1].reg) == 8 && register_number(op[1].reg) != NO_REGISTER) {
			step.kind = STEP_COPY;
			step.base = register_number(op[1].reg);
		}
	}
	for (uint64_t left = step.clobbers; left; left &= left - 1)
		reading->histories[__builtin_ctzll(left)] = (struct history){};
	reading->histories[step.reg] = history;
	array_append(reading->routine->steps, reading->routine->count, step);
}

static bool add_step(const struct insn *insn, void *data)
{
	struct reading *reading = data;
	const struct step step = {
		.address = insn->address,
		.target = insn->target,
		.data = insn->data,
		.clobbers = clobbers_of(insn->detail),
		.reg = NO_REGISTER,
		.base = NO_REGISTER,
	};

	constants_follow(&reading->constants, insn->detail);
	if (access_of(insn->detail).count)
		add_access(reading, step, insn->detail);
	else
		add_other(reading, step, insn);
	return false;
}

void routine_decode(const struct elf_file *file, struct routine *routine)
{
	disasm_range(file, routine->range, add_step, &(struct reading){ .routine = routine });
}
