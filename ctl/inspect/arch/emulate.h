/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finds what a stripped Ruby does not name, by stepping through one of its short exported
 * functions here, against the process's memory, and noting what the function loads.
 */
#ifndef RPROF_INSPECT_ARCH_EMULATE_H
#define RPROF_INSPECT_ARCH_EMULATE_H

#include <rprof/layout.h>

#include "base/port.h"
#include "inspect/elf/elf.h"

#define MAX_LOADS 16

/* An address that no process can have, to stand for what only a real thread has. */
#define FAKE_THREAD_POINTER 0x5200000000000000ULL
#define MAX_TLS_BYTES (1 << 24)

struct load {
	uint64_t address;
	uint64_t value;
};

struct trace {
	struct load loads[MAX_LOADS]; /* the latest first */
	int nr_loads;
	uint64_t result;
	unsigned int shift; /* of the last shift to the right */

	/* A load from thread-local storage ends the trace, since no thread is running it. */
	enum rprof_ec_home tls;
	uint64_t tls_module;
	uint64_t tls_offset;
};

/* Runs the function at @address of @file, loaded at @bias, with an argument of 0. */
bool emulate(const struct elf_file *file, uint64_t bias, uint64_t address,
	     struct rprof_memory *memory, struct trace *trace);

#endif
