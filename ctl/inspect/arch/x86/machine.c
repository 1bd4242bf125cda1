// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Steps through the few x86-64 instructions that compilers use for a chain of loads. */
#include <capstone/capstone.h>

#include "inspect/arch/machine.h"

static uint64_t address_of(struct machine *m, const x86_op_mem *mem)
{
	uint64_t address = mem->disp;

	if (mem->segment == X86_REG_FS)
		address += FAKE_THREAD_POINTER;
	if (mem->base == X86_REG_RIP)
		address += m->ip;
	else if (mem->base != X86_REG_INVALID)
		address += *machine_register(m, mem->base);
	if (mem->index != X86_REG_INVALID)
		address += *machine_register(m, mem->index) * mem->scale;
	return address;
}

static uint64_t get(struct machine *m, const cs_x86_op *op)
{
	uint64_t address;

	if (op->type == X86_OP_IMM)
		return op->imm;
	if (op->type == X86_OP_REG)
		return low_bytes(*machine_register(m, op->reg), op->size);
	address = address_of(m, &op->mem);
	/* The thread's control block starts with its own address; the rest is of no interest. */
	return address - FAKE_THREAD_POINTER < MAX_TLS_BYTES ? FAKE_THREAD_POINTER :
							       machine_load(m, address, op->size);
}

/* A narrow register clears the rest, which none of these functions goes on to use. */
static void set(struct machine *m, const cs_x86_op *op, uint64_t value)
{
	if (op->type == X86_OP_REG)
		*machine_register(m, op->reg) = low_bytes(value, op->size);
	else
		machine_store(m, address_of(m, &op->mem), op->size, value);
}

static void push(struct machine *m, uint64_t value)
{
	m->registers[stack_register] -= 8;
	machine_store(m, m->registers[stack_register], 8, value);
}

static uint64_t pop(struct machine *m)
{
	m->registers[stack_register] += 8;
	return machine_peek(m, m->registers[stack_register] - 8, 8);
}

static void call(struct machine *m, const cs_x86_op *op)
{
	uint64_t target;

	/* A TLS descriptor: the second word of one for static TLS is the offset. */
	if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RAX && !op->mem.disp) {
		m->registers[result_register] =
			machine_peek(m, m->registers[result_register] + 8, 8);
		return;
	}
	target = get(m, op);
	push(m, m->ip);
	m->ip = target;
}

/* The only function outside Ruby's own file that these call is __tls_get_addr(). */
void machine_call_out(struct machine *m)
{
	const uint64_t index = *machine_register(m, X86_REG_RDI);

	m->trace->tls_module = machine_peek(m, index, 8);
	m->registers[result_register] = FAKE_TLS_BLOCK + machine_peek(m, index + 8, 8);
	m->ip = pop(m);
}

static uint64_t compute(struct machine *m, unsigned int operation, uint64_t a, uint64_t b)
{
	switch (operation) {
	case X86_INS_ADD:
		return a + b;
	case X86_INS_SUB:
	case X86_INS_CMP:
		return a - b;
	case X86_INS_AND:
	case X86_INS_TEST:
		return a & b;
	case X86_INS_XOR:
		return a ^ b;
	case X86_INS_SHL:
		return a << (b & 63);
	case X86_INS_SHR:
		m->trace->shift = b & 63;
		return a >> (b & 63);
	default:
		m->failed = true;
		return 0;
	}
}

static void arithmetic(struct machine *m, const cs_insn *insn)
{
	const cs_x86_op *op = insn->detail->x86.operands;
	uint64_t value;

	if (insn->detail->x86.op_count != 2) {
		m->failed = true;
		return;
	}
	value = get(m, &op[0]);
	value = compute(m, insn->id, value, get(m, &op[1]));
	m->zero = !low_bytes(value, op[0].size);
	if (insn->id != X86_INS_CMP && insn->id != X86_INS_TEST)
		set(m, &op[0], value);
}

void machine_execute(struct machine *m, const cs_insn *insn)
{
	const cs_x86_op *op = insn->detail->x86.operands;

	switch (insn->id) {
	case X86_INS_ENDBR64:
	case X86_INS_NOP:
		break;
	case X86_INS_JE:
	case X86_INS_JNE:
		if (m->zero == (insn->id == X86_INS_JE))
			m->ip = get(m, &op[0]);
		break;
	case X86_INS_MOV:
	case X86_INS_MOVZX:
		set(m, &op[0], get(m, &op[1]));
		break;
	case X86_INS_LEA:
		set(m, &op[0], address_of(m, &op[1].mem));
		break;
	case X86_INS_DEC:
		set(m, &op[0], get(m, &op[0]) - 1);
		break;
	case X86_INS_IMUL:
		m->failed |= insn->detail->x86.op_count != 3;
		if (!m->failed)
			set(m, &op[0], get(m, &op[1]) * get(m, &op[2]));
		break;
	case X86_INS_PUSH:
		push(m, get(m, &op[0]));
		break;
	case X86_INS_LEAVE:
		m->registers[stack_register] = m->registers[frame_register];
		m->registers[frame_register] = pop(m);
		break;
	case X86_INS_POP:
		set(m, &op[0], pop(m));
		break;
	case X86_INS_CALL:
		call(m, &op[0]);
		break;
	case X86_INS_JMP:
		m->ip = get(m, &op[0]);
		break;
	case X86_INS_RET:
		m->ip = pop(m);
		break;
	default:
		arithmetic(m, insn);
	}
}

void machine_start(struct machine *m)
{
	push(m, FAKE_RETURN);
}
