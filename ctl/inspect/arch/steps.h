/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Machine code, reduced to what the searches for probe points ask about. */
#ifndef RPROF_INSPECT_ARCH_STEPS_H
#define RPROF_INSPECT_ARCH_STEPS_H

#include "inspect/elf/unwind.h"

/* A register's number is its place in struct pt_regs, counted in words. */
#define NO_REGISTER 63
#define REGISTER_BIT(reg) (1ULL << (reg))

extern const uint8_t result_register, stack_register, frame_register;
extern const uint64_t argument_registers; /* a bit for each */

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

/*
 * One instruction, or one half of a load or store of two registers, whose second is a byte further on.
 * The memory that it names is @size bytes at @base + @offset.
 */
struct step {
	uint64_t address;
	uint64_t target; /* of a call or jump within the file, else 0 */
	uint64_t data; /* the address that it names, else 0 */
	uint64_t value;
	int64_t offset;
	uint64_t clobbers; /* the registers that it may change */
	uint32_t sets, clears; /* the bits that a store's @reg has just had made so, or may have */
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

/* The processor's part of routine_read(): appends the steps of the routine's range. */
void routine_decode(const struct elf_file *file, struct routine *routine);

/* Decodes the function around @address. The caller frees the steps. */
bool routine_read(const struct elf_file *file, uint64_t address, struct routine *routine);

/* The index of the step at @address, or the count. */
size_t routine_index(const struct routine *routine, uint64_t address);

#endif
