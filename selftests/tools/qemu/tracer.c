// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A plugin for QEMU that writes down the cache lines that calls of some kernel functions touch,
 * with all that they call. It takes one argument, dir=DIR.
 *
 * It does nothing until DIR/entries appears. That has addresses in hex: first that of the kernel's
 * context switch, then those of the functions. Each call then adds a line to DIR/trace:
 *
 *	FUNCTION CPU STACK-POINTER [r|w]LINE@INSTRUCTION...
 *
 * A call that is interrupted or put to sleep is left out, since what ran then was not its work.
 * The guest has one host thread, so nothing here needs a lock.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "qemu_plugin.h"

#define MAX_CPUS 8
#define MAX_ENTRIES 16
#define MAX_LINES 4096
#define LINE_SIZE 64

int qemu_plugin_version = 1;

struct touch {
	uint64_t line, pc;
	bool written;
};

static struct call {
	uint64_t function; /* 0 between calls */
	int depth;
	size_t count;
	struct touch touches[MAX_LINES];
} calls[MAX_CPUS];

static char entries_path[PATH_MAX], trace_path[PATH_MAX];
static uint64_t context_switch, entries[MAX_ENTRIES];
static size_t nr_entries;
static FILE *trace;

static void on_entry(unsigned int cpu, void *pc)
{
	calls[cpu].function = (uintptr_t)pc;
	calls[cpu].depth = 0;
	calls[cpu].count = 0;
}

static void on_intrusion(unsigned int cpu, void *unused)
{
	calls[cpu].function = 0;
}

static void touch(struct call *call, uint64_t address, uint64_t pc, bool written)
{
	const struct touch now = { address & -LINE_SIZE, pc, written };

	for (size_t i = call->count; i--;) {
		if (call->touches[i].line != now.line)
			continue;
		if (written && !call->touches[i].written)
			call->touches[i] = now;
		return;
	}
	if (call->count < MAX_LINES)
		call->touches[call->count++] = now;
}

static void on_access(unsigned int cpu, uint32_t info, uint64_t address, void *pc)
{
	const uint64_t last = address + (1 << qemu_plugin_mem_size_shift(info)) - 1;

	if (!calls[cpu].function)
		return;
	touch(&calls[cpu], address, (uintptr_t)pc, qemu_plugin_mem_is_store(info));
	touch(&calls[cpu], last, (uintptr_t)pc, qemu_plugin_mem_is_store(info));
}

static void on_call(unsigned int cpu, void *unused)
{
	calls[cpu].depth++;
}

static void on_return(unsigned int cpu, uint32_t info, uint64_t stack_pointer, void *unused)
{
	struct call *call = &calls[cpu];

	if (!call->function || call->depth--)
		return;
	fprintf(trace, "%" PRIx64 " %u %" PRIx64, call->function, cpu, stack_pointer);
	for (const struct touch *at = call->touches; at < call->touches + call->count; at++)
		fprintf(trace, " %c%" PRIx64 "@%" PRIx64, at->written ? 'w' : 'r', at->line,
			at->pc);
	fputc('\n', trace);
	fflush(trace);
	call->function = 0;
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || byte == 0x2e || byte == 0x3e || byte == 0xf2 ||
	       byte == 0xf3;
}

static void instrument(struct qemu_plugin_insn *insn)
{
	const uint64_t pc = qemu_plugin_insn_vaddr(insn);
	const uint8_t *code = qemu_plugin_insn_data(insn);
	const uint8_t *last = code + qemu_plugin_insn_size(insn) - 1;

	for (size_t i = 0; i < nr_entries; i++)
		if (pc == entries[i])
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_entry, NO_REGS, (void *)pc);
	while (code < last && is_prefix(*code))
		code++;

	if (pc == context_switch || *code == 0xcf /* iret */)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_intrusion, NO_REGS, NULL);
	else if (*code == 0xe8 || (*code == 0xff && code < last && (code[1] >> 3 & 7) == 2))
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_call, NO_REGS, NULL);
	qemu_plugin_register_vcpu_mem_cb(insn, *code == 0xc3 ? on_return : on_access, NO_REGS,
					 LOADS_AND_STORES, (void *)pc);
}

static void instrument_kernel(uint64_t id, struct qemu_plugin_tb *block)
{
	if ((int64_t)qemu_plugin_tb_vaddr(block) < 0)
		for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
			instrument(qemu_plugin_tb_get_insn(block, i));
}

static void start_tracing(uint64_t id)
{
	trace = fopen(trace_path, "w");
	if (trace)
		qemu_plugin_register_vcpu_tb_trans_cb(id, instrument_kernel);
}

/* The reset makes QEMU translate all code again. */
static void look_for_entries(uint64_t id, struct qemu_plugin_tb *block)
{
	FILE *file = context_switch ? NULL : fopen(entries_path, "r");

	if (!file)
		return;
	if (fscanf(file, "%" SCNx64, &context_switch) == 1) {
		while (nr_entries < MAX_ENTRIES &&
		       fscanf(file, "%" SCNx64, &entries[nr_entries]) == 1)
			nr_entries++;
		qemu_plugin_reset(id, start_tracing);
	}
	fclose(file);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "dir=", 4) || qemu_plugin_n_max_vcpus() > MAX_CPUS) {
		fprintf(stderr, "tracer: needs dir=DIR, and at most %d CPUs\n", MAX_CPUS);
		return -1;
	}
	snprintf(entries_path, sizeof(entries_path), "%s/entries", argv[0] + 4);
	snprintf(trace_path, sizeof(trace_path), "%s/trace", argv[0] + 4);
	qemu_plugin_register_vcpu_tb_trans_cb(id, look_for_entries);
	return 0;
}
