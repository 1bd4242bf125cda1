/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What emulate.c shares with each processor's instructions. */
#ifndef RPROF_INSPECT_ARCH_MACHINE_H
#define RPROF_INSPECT_ARCH_MACHINE_H

#include "inspect/arch/emulate.h"
#include "inspect/arch/steps.h"

/* Like FAKE_THREAD_POINTER. */
#define FAKE_STACK 0x5100000000000000ULL
#define FAKE_TLS_BLOCK 0x5300000000000000ULL
#define FAKE_RETURN 0x5400000000000000ULL
#define STACK_BYTES 1024

struct cs_insn;

struct machine {
	struct rprof_memory *memory;
	struct trace *trace;
	uint64_t registers[NO_REGISTER + 1];
	uint8_t stack[STACK_BYTES];
	uint64_t ip; /* of the next instruction */
	bool zero; /* the one flag that these functions test */
	bool failed;
};

uint64_t low_bytes(uint64_t value, int bytes);

/* By capstone's name. */
uint64_t *machine_register(struct machine *m, unsigned int name);

/* Only the second of these goes in the trace. */
uint64_t machine_peek(struct machine *m, uint64_t address, int bytes);
uint64_t machine_load(struct machine *m, uint64_t address, int bytes);
void machine_store(struct machine *m, uint64_t address, int bytes, uint64_t value);

/* Runs the first instruction of @code, which is at the ip. */
void machine_run(struct machine *m, const uint8_t *code, size_t len);

/* Each processor has these. The first makes a call that returns to FAKE_RETURN. */
void machine_start(struct machine *m);
void machine_execute(struct machine *m, const struct cs_insn *insn);
/* Takes a step where the ip is outside Ruby's own file. */
void machine_call_out(struct machine *m);

#endif
