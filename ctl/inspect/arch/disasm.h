/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the machine code of a file that may be stripped. Addresses are the file's own. */
#ifndef RPROF_INSPECT_ARCH_DISASM_H
#define RPROF_INSPECT_ARCH_DISASM_H

#include "inspect/elf/unwind.h"

/* On any processor. */
#define MAX_INSN_BYTES 15

enum insn_kind {
	INSN_OTHER,
	INSN_CALL,
	INSN_JUMP, /* conditional or not */
	INSN_RETURN,
};

struct cs_insn;

struct insn {
	uint64_t address;
	enum insn_kind kind;
	bool last; /* it never leads to the next one; so for zeroes, which pad code */
	uint64_t target; /* of a direct call or jump, else 0 */
	uint64_t data; /* the address that an operand names, else 0 */
	const struct cs_insn *detail; /* capstone's; with an id of 0, it may do anything but jump */
};

/* Returns true to stop. */
typedef bool insn_visitor(const struct insn *insn, void *data);

/* Visits each instruction in @range. Returns false if some bytes before the stop were none. */
bool disasm_range(const struct elf_file *file, struct code_range range, insn_visitor *visit,
		  void *data);

/* The same for @range's bytes, which are at @at. */
bool disasm_bytes(const uint8_t *at, struct code_range range, insn_visitor *visit, void *data);

/* The slot of the GOT through which the code at @address jumps at once, or 0. */
uint64_t disasm_plt_slot(const struct elf_file *file, uint64_t address);

/* Where a call or jump leads in this file, through the PLT or the GOT too; 0 if not known. */
uint64_t disasm_destination(const struct elf_file *file, const struct insn *insn);

/* More than a chain of tail calls has, and a bound on the search. */
#define MAX_PIECES 64

struct pieces {
	struct code_range ranges[MAX_PIECES];
	size_t count;
};

/*
 * Visits all the code that can run on the frame of the function around @address: the function, its
 * cold part, and what it calls last by a jump. Lists those in @pieces. Fails as disasm_range() does,
 * where the file gives no bounds, and past 1 MiB of code.
 */
bool disasm_function(const struct elf_file *file, uint64_t address, struct pieces *pieces,
		     insn_visitor *visit, void *data);

/* Lists the functions that call the one at @function directly. */
void disasm_callers(const struct elf_file *file, uint64_t function, struct pieces *callers);

#endif
