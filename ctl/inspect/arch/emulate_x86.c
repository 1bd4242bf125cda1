// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Steps through the few x86-64 instructions that compilers use for a chain of loads. */
#include <capstone/capstone.h>

#include "inspect/arch/alloc_code.h"
#include "inspect/arch/emulate.h"

#define MAX_STEPS 256
#define MAX_INSN_BYTES 15

/* Addresses that no process can have, to stand for what only a real thread has. */
#define FAKE_STACK 0x5100000000000000ULL
#define FAKE_THREAD_POINTER 0x5200000000000000ULL
#define FAKE_TLS_BLOCK 0x5300000000000000ULL
#define FAKE_RETURN 0x5400000000000000ULL
#define STACK_BYTES 1024
#define MAX_TLS_BYTES (1 << 24)

struct machine {
	struct rprof_memory *memory;
	struct trace *trace;
	uint64_t registers[NO_REGISTER + 1];
	uint8_t stack[STACK_BYTES];
	uint64_t ip; /* of the next instruction */
	bool zero; /* the one flag that these functions test */
	bool failed;
};

static uint64_t *find_register(struct machine *m, x86_reg name)
{
	const uint8_t number = register_number(name);

	m->failed |= number == NO_REGISTER;
	return &m->registers[number];
}

static bool on_stack(uint64_t address, int bytes)
{
	return bytes <= 8 && address - FAKE_STACK <= (uint64_t)(STACK_BYTES - bytes);
}

/* Only the stack is ever written, and that is ours. */
static void store(struct machine *m, uint64_t address, int bytes, uint64_t value)
{
	if (on_stack(address, bytes))
		memcpy(m->stack + (address - FAKE_STACK), &value, bytes);
	else
		m->failed = true;
}

static uint64_t truncated(uint64_t value, int bytes)
{
	return bytes < 8 ? value & ((1ULL << 8 * bytes) - 1) : value;
}

static uint64_t address_of(struct machine *m, const x86_op_mem *mem)
{
	uint64_t address = mem->disp;

	if (mem->segment == X86_REG_FS)
		address += FAKE_THREAD_POINTER;
	if (mem->base == X86_REG_RIP)
		address += m->ip;
	else if (mem->base != X86_REG_INVALID)
		address += *find_register(m, mem->base);
	if (mem->index != X86_REG_INVALID)
		address += *find_register(m, mem->index) * mem->scale;
	return address;
}

static uint64_t peek(struct machine *m, uint64_t address, int bytes)
{
	uint64_t value = 0;

	if (on_stack(address, bytes))
		memcpy(&value, m->stack + (address - FAKE_STACK), bytes);
	else if (bytes > 8 || !rprof_copy(m->memory, &value, address, bytes))
		m->failed = true;
	return value;
}

static uint64_t load(struct machine *m, uint64_t address, int bytes)
{
	struct trace *trace = m->trace;

	if (on_stack(address, bytes))
		return peek(m, address, bytes);
	/* The thread's control block starts with its own address; the rest is of no interest. */
	if (address - FAKE_THREAD_POINTER < MAX_TLS_BYTES)
		return FAKE_THREAD_POINTER;

	if (FAKE_THREAD_POINTER - address < MAX_TLS_BYTES) {
		trace->tls = RPROF_EC_STATIC_TLS;
		trace->tls_offset = address - FAKE_THREAD_POINTER;
	} else if (address - FAKE_TLS_BLOCK < MAX_TLS_BYTES) {
		trace->tls = RPROF_EC_DYNAMIC_TLS;
		trace->tls_offset = address - FAKE_TLS_BLOCK;
	} else {
		memmove(trace->loads + 1, trace->loads, (MAX_LOADS - 1) * sizeof(*trace->loads));
		trace->loads[0] = (struct load){ address, peek(m, address, bytes) };
		trace->nr_loads += trace->nr_loads < MAX_LOADS;
		return trace->loads[0].value;
	}
	return 0;
}

static uint64_t get(struct machine *m, const cs_x86_op *op)
{
	if (op->type == X86_OP_IMM)
		return op->imm;
	if (op->type == X86_OP_REG)
		return truncated(*find_register(m, op->reg), op->size);
	return load(m, address_of(m, &op->mem), op->size);
}

/* A narrow register clears the rest, which none of these functions goes on to use. */
static void set(struct machine *m, const cs_x86_op *op, uint64_t value)
{
	if (op->type == X86_OP_REG)
		*find_register(m, op->reg) = truncated(value, op->size);
	else
		store(m, address_of(m, &op->mem), op->size, value);
}

static void push(struct machine *m, uint64_t value)
{
	m->registers[stack_register] -= 8;
	store(m, m->registers[stack_register], 8, value);
}

static uint64_t pop(struct machine *m)
{
	m->registers[stack_register] += 8;
	return peek(m, m->registers[stack_register] - 8, 8);
}

static void call(struct machine *m, const cs_x86_op *op)
{
	uint64_t target;

	/* A TLS descriptor: the second word of one for static TLS is the offset. */
	if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RAX && !op->mem.disp) {
		m->registers[result_register] = peek(m, m->registers[result_register] + 8, 8);
		return;
	}
	target = get(m, op);
	push(m, m->ip);
	m->ip = target;
}

/* The only function outside Ruby's own file that these call is __tls_get_addr(). */
static void tls_get_addr(struct machine *m)
{
	const uint64_t index = *find_register(m, X86_REG_RDI);

	m->trace->tls_module = peek(m, index, 8);
	m->registers[result_register] = FAKE_TLS_BLOCK + peek(m, index + 8, 8);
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
	m->zero = !truncated(value, op[0].size);
	if (insn->id != X86_INS_CMP && insn->id != X86_INS_TEST)
		set(m, &op[0], value);
}

static void execute(struct machine *m, const cs_insn *insn)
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

/* The code comes from the file: in memory it may hold a uprobe's breakpoint. */
static void step(struct machine *m, csh decoder, const struct elf_file *file, uint64_t bias)
{
	uint8_t code[MAX_INSN_BYTES];
	size_t len = elf_file_read(file, m->ip - bias, code, sizeof(code));
	cs_insn *insn;

	if (!len) {
		tls_get_addr(m);
	} else if (cs_disasm(decoder, code, len, m->ip, 1, &insn)) {
		m->ip += insn->size;
		execute(m, insn);
		cs_free(insn, 1);
	} else {
		m->failed = true;
	}
}

bool emulate(const struct elf_file *file, uint64_t bias, uint64_t address,
	     struct rprof_memory *memory, struct trace *trace)
{
	struct machine m = { .memory = memory, .trace = trace, .ip = bias + address };
	bool done = false;
	csh decoder;

	*trace = (struct trace){ .tls = RPROF_EC_GLOBAL };
	if (!address || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder))
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

	m.registers[stack_register] = FAKE_STACK + sizeof(m.stack);
	push(&m, FAKE_RETURN);
	for (int steps = 0; steps < MAX_STEPS && !done && !m.failed; steps++) {
		step(&m, decoder, file, bias);
		done = m.ip == FAKE_RETURN || trace->tls != RPROF_EC_GLOBAL;
	}
	cs_close(&decoder);
	trace->result = m.registers[result_register];
	return done && !m.failed;
}
