// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reduces x86-64 machine code to steps. */
#include <capstone/capstone.h>
#include <sys/user.h>

#include "inspect/arch/steps.h"
#include "inspect/arch/disasm.h"
#include "lib/array.h"

#define NUMBER(name) (offsetof(struct user_regs_struct, name) / 8)
#define BIT_OF(name) REGISTER_BIT(NUMBER(name))

#define CALLER_SAVED                                                                        \
	(BIT_OF(rax) | BIT_OF(rcx) | BIT_OF(rdx) | BIT_OF(rsi) | BIT_OF(rdi) | BIT_OF(r8) | \
	 BIT_OF(r9) | BIT_OF(r10) | BIT_OF(r11))

const uint8_t result_register = NUMBER(rax), stack_register = NUMBER(rsp),
	      frame_register = NUMBER(rbp);
const uint64_t argument_registers = CALLER_SAVED & ~(BIT_OF(rax) | BIT_OF(r10) | BIT_OF(r11));

uint8_t register_number(unsigned int reg)
{
#define NAMES(name, q, d, w, b)                                            \
	{                                                                  \
		NUMBER(name),                                              \
		{                                                          \
			X86_REG_##q, X86_REG_##d, X86_REG_##w, X86_REG_##b \
		}                                                          \
	}
#define NUMBERED(n) NAMES(r##n, R##n, R##n##D, R##n##W, R##n##B)
	static const struct {
		uint8_t number;
		x86_reg names[4];
	} registers[] = {
		NAMES(rax, RAX, EAX, AX, AL),
		NAMES(rbx, RBX, EBX, BX, BL),
		NAMES(rcx, RCX, ECX, CX, CL),
		NAMES(rdx, RDX, EDX, DX, DL),
		NAMES(rsi, RSI, ESI, SI, SIL),
		NAMES(rdi, RDI, EDI, DI, DIL),
		NAMES(rbp, RBP, EBP, BP, BPL),
		NAMES(rsp, RSP, ESP, SP, SPL),
		NUMBERED(8),
		NUMBERED(9),
		NUMBERED(10),
		NUMBERED(11),
		NUMBERED(12),
		NUMBERED(13),
		NUMBERED(14),
		NUMBERED(15),
	};

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		for (size_t width = 0; width < ARRAY_SIZE(registers[i].names); width++)
			if (registers[i].names[width] == reg)
				return registers[i].number;
	return NO_REGISTER;
}

static bool is_vector(const cs_x86_op *op)
{
	return op->type == X86_OP_REG && op->reg >= X86_REG_XMM0 && op->reg <= X86_REG_ZMM31;
}

/* Compilers fill and empty vectors with dozens of instructions, and do no sums on words there. */
static bool is_move(unsigned int id, const cs_x86_op *to, const cs_x86_op *from)
{
	return id == X86_INS_MOV || id == X86_INS_MOVABS || is_vector(to) || is_vector(from) ||
	       (id == X86_INS_AND && from->type == X86_OP_IMM && !from->imm);
}

static uint64_t clobbers(const cs_insn *raw)
{
	const cs_detail *detail = raw->detail;
	uint64_t mask = 0;

	if (raw->id == X86_INS_INVALID)
		return ~0ULL;
	for (int i = 0; i < detail->regs_write_count; i++)
		mask |= REGISTER_BIT(register_number(detail->regs_write[i]));
	if (raw->id == X86_INS_TEST || raw->id == X86_INS_CMP)
		return mask;
	for (int i = 0; i < detail->x86.op_count; i++)
		if (detail->x86.operands[i].type == X86_OP_REG &&
		    detail->x86.operands[i].access & CS_AC_WRITE)
			mask |= REGISTER_BIT(register_number(detail->x86.operands[i].reg));
	return mask;
}

static void take_operand(struct step *step, const cs_x86_op *op)
{
	if (op->type == X86_OP_MEM) {
		step->base = op->mem.segment ? NO_REGISTER : register_number(op->mem.base);
		step->indexed = op->mem.index != X86_REG_INVALID;
		step->offset = op->mem.disp;
		step->size = op->size;
	} else if (op->type == X86_OP_IMM) {
		step->immediate = true;
		step->value = op->imm;
	} else {
		step->reg = register_number(op->reg);
	}
}

static void take_data_flow(struct step *step, const cs_insn *raw)
{
	const cs_x86 *x86 = &raw->detail->x86;
	const cs_x86_op *to = x86->operands, *from = to + 1;

	if (x86->op_count < 2)
		return;
	/* Of three operands, only the last can be a constant, and only one names memory. */
	for (const cs_x86_op *op = to + 2; op < to + x86->op_count; op++)
		if (op->type == X86_OP_MEM || raw->id == X86_INS_IMUL)
			from = op;
	take_operand(step, from);
	take_operand(step, to);

	if (raw->id == X86_INS_ADD && to->type == X86_OP_MEM) {
		step->kind = STEP_ADD;
	} else if (raw->id == X86_INS_XOR && to->type == X86_OP_REG && from->type == X86_OP_REG &&
		   to->reg == from->reg) {
		step->kind = STEP_CLEAR;
	} else if (!is_move(raw->id, to, from)) {
		return;
	} else if (to->type == X86_OP_MEM) {
		step->kind = STEP_STORE;
	} else if (from->type == X86_OP_MEM) {
		step->kind = STEP_LOAD;
	} else if (from->type == X86_OP_REG && from->size == 8) {
		step->kind = STEP_COPY;
		step->base = register_number(from->reg);
	}
}

static bool add_step(const struct insn *insn, void *data)
{
	struct routine *routine = data;
	struct step step = {
		.address = insn->address,
		.target = insn->target,
		.data = insn->data,
		.clobbers = clobbers(insn->detail),
		.reg = NO_REGISTER,
		.base = NO_REGISTER,
	};

	if (insn->kind == INSN_CALL) {
		step.kind = STEP_CALL;
		step.clobbers = CALLER_SAVED;
	} else if (insn->kind == INSN_JUMP) {
		step.kind = insn->detail->id == X86_INS_JMP ? STEP_JUMP : STEP_BRANCH;
	} else if (insn->kind == INSN_RETURN) {
		step.kind = STEP_RETURN;
	} else {
		take_data_flow(&step, insn->detail);
	}
	array_append(routine->steps, routine->count, step);
	return false;
}

void routine_decode(const struct elf_file *file, struct routine *routine)
{
	disasm_range(file, routine->range, add_step, routine);
}
