// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs a short function on a processor's machine, and keeps that from any memory but its stack. */
#include <capstone/capstone.h>

#include "inspect/arch/disasm.h"
#include "inspect/arch/machine.h"

#define MAX_STEPS 256

uint64_t *machine_register(struct machine *m, unsigned int name)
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
void machine_store(struct machine *m, uint64_t address, int bytes, uint64_t value)
{
	if (on_stack(address, bytes))
		memcpy(m->stack + (address - FAKE_STACK), &value, bytes);
	else
		m->failed = true;
}

uint64_t low_bytes(uint64_t value, int bytes)
{
	return bytes < 8 ? value & ((1ULL << 8 * bytes) - 1) : value;
}

uint64_t machine_peek(struct machine *m, uint64_t address, int bytes)
{
	uint64_t value = 0;

	if (on_stack(address, bytes))
		memcpy(&value, m->stack + (address - FAKE_STACK), bytes);
	else if (bytes > 8 || !rprof_copy(m->memory, &value, address, bytes))
		m->failed = true;
	return value;
}

uint64_t machine_load(struct machine *m, uint64_t address, int bytes)
{
	struct trace *trace = m->trace;

	if (on_stack(address, bytes))
		return machine_peek(m, address, bytes);

	if (address - (FAKE_THREAD_POINTER - MAX_TLS_BYTES) < 2 * MAX_TLS_BYTES) {
		trace->tls = RPROF_EC_STATIC_TLS;
		trace->tls_offset = address - FAKE_THREAD_POINTER;
	} else if (address - FAKE_TLS_BLOCK < MAX_TLS_BYTES) {
		trace->tls = RPROF_EC_DYNAMIC_TLS;
		trace->tls_offset = address - FAKE_TLS_BLOCK;
	} else {
		memmove(trace->loads + 1, trace->loads, (MAX_LOADS - 1) * sizeof(*trace->loads));
		trace->loads[0] = (struct load){ address, machine_peek(m, address, bytes) };
		trace->nr_loads += trace->nr_loads < MAX_LOADS;
		return trace->loads[0].value;
	}
	return 0;
}

static bool execute(const struct insn *insn, void *data)
{
	struct machine *m = data;

	m->ip += insn->detail->size;
	machine_execute(m, insn->detail);
	return true;
}

void machine_run(struct machine *m, const uint8_t *code, size_t len)
{
	if (!disasm_bytes(code, (struct code_range){ m->ip, m->ip + len }, execute, m))
		m->failed = true;
}

/* The code comes from the file: in memory it may hold a uprobe's breakpoint. */
static void step(struct machine *m, const struct elf_file *file, uint64_t bias)
{
	uint8_t code[MAX_INSN_BYTES];
	const size_t len = elf_file_read(file, m->ip - bias, code, sizeof(code));

	if (len)
		machine_run(m, code, len);
	else
		machine_call_out(m);
}

bool emulate(const struct elf_file *file, uint64_t bias, uint64_t address,
	     struct rprof_memory *memory, struct trace *trace)
{
	struct machine m = { .memory = memory, .trace = trace, .ip = bias + address };
	bool done = false;

	*trace = (struct trace){ .tls = RPROF_EC_GLOBAL };
	if (!address)
		return false;
	m.registers[stack_register] = FAKE_STACK + sizeof(m.stack);
	machine_start(&m);
	for (int steps = 0; steps < MAX_STEPS && !done && !m.failed; steps++) {
		step(&m, file, bias);
		done = m.ip == FAKE_RETURN || trace->tls != RPROF_EC_GLOBAL;
	}
	trace->result = m.registers[result_register];
	return done && !m.failed;
}
