/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Machine code, reduced to what the search for the allocator's probe points asks about. */
#ifndef RPROF_INSPECT_ARCH_ALLOC_CODE_H
#define RPROF_INSPECT_ARCH_ALLOC_CODE_H

#include "inspect/elf/unwind.h"

/* A register's number is its place in struct pt_regs, counted in words. */
#define NO_REGISTER 31
#define REGISTER_BIT(reg) (1U << (reg))

extern const uint8_t result_register, stack_register, frame_register;
extern const uint32_t argument_registers; /* a bit for each */

/* From capstone's name for a general register, at any width; NO_REGISTER for any other. */
uint8_t register_number(unsigned int reg);

enum step_kind {
	STEP_OTHER,
	STEP_CLEAR, /* @reg = 0 */
	STEP_COPY, /* @reg = @base */
	STEP_LOAD, /* @reg = memory */
	STEP_STORE, /* memory = @reg, or @value */
	STEP_ADD, /* memory += @reg, or @value */
	STEP_CALL,
	STEP_JUMP,
	STEP_BRANCH,
	STEP_RETURN,
};

/* One instruction. The memory that it names is @size bytes at @base + @offset. */
struct step {
	uint64_t address;
	uint64_t target; /* of a call or jump within the file, else 0 */
	uint64_t data; /* the address that it names, else 0 */
	uint64_t value;
	int64_t offset;
	uint32_t clobbers; /* the registers that it may change */
	enum step_kind kind;
	uint8_t reg, base, size;
	bool indexed; /* a second register adds to the address */
	bool immediate; /* it has a @value */
	bool joined; /* some jump of its function leads here */
};

/* Whether the next step is the only one that can follow it, and in the same frame. */
static inline bool is_straight(const struct step *step)
{
	return step->kind < STEP_CALL;
}

/* Whether the step names a member of some structure that is not on the stack. */
static inline bool is_member(const struct step *step)
{
	return step->base != NO_REGISTER && step->base != stack_register && !step->indexed;
}

/* How far a compiler's scheduling parts the steps of neighbouring statements. */
#define NEAR 8

/* A function without its cold part. */
struct routine {
	struct code_range range;
	struct step *steps;
	size_t count;
};

/* Decodes the function around @address. The caller frees the steps. */
bool routine_read(const struct elf_file *file, uint64_t address, struct routine *routine);

/* The index of the step at @address, or the count. */
size_t routine_index(const struct routine *routine, uint64_t address);

struct addresses {
	uint64_t *list;
	size_t count;
};

/* What a quick pass over all code, without decoding it, looks for. */
struct clues {
	struct addresses targets; /* whatever refers to one of these */
	uint8_t short_offset; /* writes of 16 bits at this offset from a register */
	uint8_t word; /* stores of this constant where a register points */
};

/* Of each kind. A Ruby has some tens, and no search can afford this many. */
#define MAX_CANDIDATES 65536

/* Appends places that may be such instructions, in order. It misses none until a list is full. */
void scan_code(const struct elf_file *file, const struct clues *clues, struct addresses *references,
	       struct addresses *short_writes, struct addresses *word_stores);

/* The same for stores of the constant @byte to a member of a structure. */
void scan_byte_stores(const struct elf_file *file, uint8_t byte, struct addresses *stores);

#endif
