// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Steps through the few arm64 instructions that compilers use for a chain of loads. */
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/machine.h"

#define READ_THREAD_POINTER 0xd53bd040
/* nop, bti, and what signs and checks the return address, which need not be done here. */
#define IS_HINT(word) (((word)&0xfffff01f) == 0xd503201f)

static uint64_t get_register(struct machine *m, unsigned int reg)
{
	return is_zero_register(reg) ? 0 : low_bytes(*machine_register(m, reg), register_size(reg));
}

static uint64_t get(struct machine *m, const cs_arm64_op *op)
{
	const uint64_t value = op->type == ARM64_OP_REG ? get_register(m, op->reg) :
							  (uint64_t)op->imm;

	m->failed |= op->shift.type && op->shift.type != ARM64_SFT_LSL;
	return value << op->shift.value % 64;
}

static void set(struct machine *m, const cs_arm64_op *op, uint64_t value)
{
	if (!is_zero_register(op->reg))
		*machine_register(m, op->reg) = low_bytes(value, register_size(op->reg));
}

static void transfer(struct machine *m, const cs_arm64_op *op, struct access access)
{
	const arm64_op_mem *mem = &access.memory->mem;
	uint64_t *base = machine_register(m, mem->base);
	uint64_t address = *base + mem->disp;

	if (mem->index)
		address += get_register(m, mem->index) << access.memory->shift.value % 64;
	*base += access.advance;
	for (int i = 0; i < access.count; i++, address += access.size) {
		if (access.stores)
			machine_store(m, address, access.size, get(m, &op[i]));
		else
			set(m, &op[i], machine_load(m, address, access.size));
	}
}

/*
 * A descriptor of TLS is a function and its argument, and gives an offset from the thread pointer. For
 * static TLS that is the argument, which otherwise points to a module's number and an offset.
 */
static void resolve_descriptor(struct machine *m)
{
	uint64_t *result = &m->registers[result_register];

	*result = machine_peek(m, *result + 8, 8);
	if (*result < MAX_TLS_BYTES)
		return;
	m->trace->tls_module = machine_peek(m, *result, 8);
	*result = FAKE_TLS_BLOCK + machine_peek(m, *result + 8, 8) - FAKE_THREAD_POINTER;
}

static void call(struct machine *m, const cs_insn *insn)
{
	const uint64_t target = get(m, insn->detail->arm64.operands);
	const struct load *last = m->trace->loads;

	if (insn->id == ARM64_INS_BLR && last->value == target &&
	    last->address == m->registers[result_register]) {
		resolve_descriptor(m);
		return;
	}
	m->registers[LINK_REGISTER] = m->ip;
	m->ip = target;
}

static bool is_taken(struct machine *m, const cs_insn *insn)
{
	const cs_arm64 *arm = &insn->detail->arm64;

	switch (insn->id) {
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
		return !get(m, arm->operands) == (insn->id == ARM64_INS_CBZ);
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return (get(m, arm->operands) >> arm->operands[1].imm % 64 & 1) ==
		       (insn->id == ARM64_INS_TBNZ);
	}
	m->failed |= arm->cc && arm->cc != ARM64_CC_EQ && arm->cc != ARM64_CC_NE;
	return !arm->cc || m->zero == (arm->cc == ARM64_CC_EQ);
}

/* From the operands that are read. */
static uint64_t compute(struct machine *m, unsigned int operation, const cs_arm64_op *from,
			int count)
{
	const uint64_t a = get(m, &from[0]), b = count > 1 ? get(m, &from[1]) : 0;
	const uint64_t c = count > 2 ? get(m, &from[2]) : 0;

	switch (operation) {
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
		return a;
	case ARM64_INS_ADD:
		return a + b;
	case ARM64_INS_CMP:
	case ARM64_INS_SUB:
		return a - b;
	case ARM64_INS_AND:
	case ARM64_INS_TST:
		return a & b;
	case ARM64_INS_ORR:
		return a | b;
	case ARM64_INS_LSL:
	case ARM64_INS_UBFIZ:
		return a << b % 64;
	case ARM64_INS_LSR:
	case ARM64_INS_UBFX:
		m->trace->shift = b % 64;
		return a >> b % 64 & ((1ULL << c % 64) - 1 ?: ~0ULL);
	case ARM64_INS_MADD:
	case ARM64_INS_MUL:
	case ARM64_INS_UMADDL:
	case ARM64_INS_UMULL:
		return a * b + c;
	default:
		m->failed = true;
		return 0;
	}
}

static void arithmetic(struct machine *m, const cs_insn *insn)
{
	const cs_arm64 *arm = &insn->detail->arm64;
	const bool writes = insn->id != ARM64_INS_CMP && insn->id != ARM64_INS_TST;
	const uint64_t value = compute(m, insn->id, arm->operands + writes, arm->op_count - writes);

	if (arm->update_flags)
		m->zero = !low_bytes(value, register_size(arm->operands->reg));
	if (writes && !m->failed)
		set(m, arm->operands, value);
}

void machine_execute(struct machine *m, const cs_insn *insn)
{
	const cs_arm64 *arm = &insn->detail->arm64;
	const uint32_t word = word_at(insn->bytes);

	switch (insn->id) {
	case ARM64_INS_B:
	case ARM64_INS_BR:
	case ARM64_INS_CBNZ:
	case ARM64_INS_CBZ:
	case ARM64_INS_TBNZ:
	case ARM64_INS_TBZ:
		if (is_taken(m, insn))
			m->ip = get(m, &arm->operands[arm->op_count - 1]);
		break;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		call(m, insn);
		break;
	case ARM64_INS_MRS:
		m->failed |= (word & ~31) != READ_THREAD_POINTER;
		set(m, arm->operands, FAKE_THREAD_POINTER);
		break;
	default:
		if (IS_RETURN(word))
			m->ip = m->registers[LINK_REGISTER];
		else if (access_of(insn).count)
			transfer(m, arm->operands, access_of(insn));
		else if (!IS_HINT(word))
			arithmetic(m, insn);
	}
}

/* The only function outside Ruby's own file that these call is pthread_self(). */
void machine_call_out(struct machine *m)
{
	const uint32_t word = machine_peek(m, m->ip, INSN_BYTES);

	machine_run(m, (const uint8_t *)&word, sizeof(word));
}

void machine_start(struct machine *m)
{
	m->registers[LINK_REGISTER] = FAKE_RETURN;
}
