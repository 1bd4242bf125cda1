// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reduces x86-64 machine code to steps. */
#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>

#include "inspect/arch/alloc_code.h"
#include "inspect/arch/disasm.h"
#include "lib/array.h"
#include "lib/compare.h"

#define NUMBER(name) (offsetof(struct user_regs_struct, name) / 8)
#define BIT_OF(name) REGISTER_BIT(NUMBER(name))

#define CALLER_SAVED                                                                        \
	(BIT_OF(rax) | BIT_OF(rcx) | BIT_OF(rdx) | BIT_OF(rsi) | BIT_OF(rdi) | BIT_OF(r8) | \
	 BIT_OF(r9) | BIT_OF(r10) | BIT_OF(r11))

/* Several times the GC's largest function. The interpreter's loop is of no interest. */
#define MAX_ROUTINE_BYTES 32768
/* Of all segments together; a libruby has a few MiB. */
#define MAX_CODE_BYTES (256 << 20)

const uint8_t result_register = NUMBER(rax), stack_register = NUMBER(rsp),
	      frame_register = NUMBER(rbp);
const uint32_t argument_registers = CALLER_SAVED & ~(BIT_OF(rax) | BIT_OF(r10) | BIT_OF(r11));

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

static uint32_t clobbers(const cs_insn *raw)
{
	const cs_detail *detail = raw->detail;
	uint32_t mask = 0;

	if (raw->id == X86_INS_INVALID)
		return ~0U;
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

size_t routine_index(const struct routine *routine, uint64_t address)
{
	const struct step *step = NULL;

	_Static_assert(!offsetof(struct step, address), "a step is ordered by its first word");
	if (routine->count)
		step = bsearch(&address, routine->steps, routine->count, sizeof(*step), by_u64);
	return step ? (size_t)(step - routine->steps) : routine->count;
}

bool routine_read(const struct elf_file *file, uint64_t address, struct routine *routine)
{
	*routine = (struct routine){};
	if (!unwind_function(file, address, &routine->range) ||
	    routine->range.end - routine->range.start > MAX_ROUTINE_BYTES)
		return false;

	/* What precedes bytes that cannot be decoded is still good. */
	disasm_range(file, routine->range, add_step, routine);
	for (size_t i = 0; i < routine->count; i++) {
		const size_t to = routine_index(routine, routine->steps[i].target);

		if (to < routine->count)
			routine->steps[to].joined = true;
	}
	return routine->count;
}

/* The longest that the tests below look ahead. */
#define LOOKAHEAD 8

/* 66, perhaps a REX prefix, add or mov to memory, and an address with one byte of offset. */
static bool is_short_write(const uint8_t *at, uint8_t offset)
{
	at += (at[1] & 0xf8) == 0x40 ? 2 : 1;
	return (at[0] == 0x01 || at[0] == 0x89) && at[1] >> 6 == 1 &&
	       at[(at[1] & 7) == 4 ? 3 : 2] == offset;
}

/* c7 after REX.W. Two of the registers take one more byte to name. */
static bool is_word_store(const uint8_t *at, uint8_t word)
{
	const uint8_t constant[] = { word, 0, 0, 0 };

	return (at[-1] & 0xfe) == 0x48 &&
	       !memcmp(at + (at[1] == 0x04 || at[1] == 0x45 ? 3 : 2), constant, sizeof(constant));
}

/* Calls, jumps and loads of constants all end in 32 bits that count from their end. */
static void find_references(const uint8_t *code, size_t size, uint64_t start,
			    const struct addresses *targets, struct addresses *found)
{
	uint64_t filter = 0;

	for (size_t i = 0; i < targets->count; i++)
		filter |= 1ULL << (targets->list[i] / 16 % 64);

	for (size_t at = 0; at + sizeof(int32_t) <= size; at++) {
		uint64_t target;
		int32_t distance;

		memcpy(&distance, code + at, sizeof(distance));
		target = start + at + sizeof(distance) + distance;
		if (!(filter >> (target / 16 % 64) & 1))
			continue;
		for (size_t i = 0; i < targets->count; i++)
			if (target == targets->list[i] && found->count < MAX_CANDIDATES)
				array_append(found->list, found->count, start + at);
	}
}

static void find_opcode(const uint8_t *code, size_t size, uint64_t start, uint8_t opcode,
			bool (*matches)(const uint8_t *at, uint8_t operand), uint8_t operand,
			struct addresses *found)
{
	const uint8_t *end = code + size - LOOKAHEAD;

	for (const uint8_t *at = code + 1; (at = memchr(at, opcode, end - at)); at++)
		if (matches(at, operand) && found->count < MAX_CANDIDATES)
			array_append(found->list, found->count, start + (at - code));
}

/* Reads the next segment of code from *@at on, within *@room; NULL after the last. */
static uint8_t *next_code(const struct elf_file *file, size_t *at, uint64_t *room, size_t *size)
{
	for (; *at < file->nr_segments; ++*at) {
		const GElf_Phdr *s = &file->segments[*at];
		uint8_t *code;

		if (!(s->p_flags & PF_X) || s->p_filesz > *room)
			continue;
		*room -= s->p_filesz;
		code = xreallocarray(NULL, s->p_filesz + 1, 1);
		*size = elf_file_read(file, s->p_vaddr, code, s->p_filesz);
		if (*size > LOOKAHEAD)
			return code;
		free(code);
	}
	return NULL;
}

void scan_code(const struct elf_file *file, const struct clues *clues, struct addresses *references,
	       struct addresses *short_writes, struct addresses *word_stores)
{
	uint64_t room = MAX_CODE_BYTES;
	uint8_t *code;
	size_t size;

	for (size_t i = 0; (code = next_code(file, &i, &room, &size)); i++) {
		const uint64_t start = file->segments[i].p_vaddr;

		find_references(code, size, start, &clues->targets, references);
		find_opcode(code, size, start, 0x66, is_short_write, clues->short_offset,
			    short_writes);
		find_opcode(code, size, start, 0xc7, is_word_store, clues->word, word_stores);
		free(code);
	}
}

/* c6, an address with an offset from 64 to 255, and the constant. One register takes a byte more. */
static bool is_byte_store(const uint8_t *at, uint8_t byte)
{
	const uint8_t *offset = at + ((at[1] & 7) == 4 ? 3 : 2);

	if (offset[0] < 64)
		return false;
	if (at[1] >> 3 == 010)
		return offset[1] == byte;
	return at[1] >> 3 == 020 && !offset[1] && !offset[2] && !offset[3] && offset[4] == byte;
}

void scan_byte_stores(const struct elf_file *file, uint8_t byte, struct addresses *stores)
{
	uint64_t room = MAX_CODE_BYTES;
	uint8_t *code;
	size_t size;

	for (size_t i = 0; (code = next_code(file, &i, &room, &size)); i++) {
		find_opcode(code, size, file->segments[i].p_vaddr, 0xc6, is_byte_store, byte,
			    stores);
		free(code);
	}
}
