/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What an arm64 instruction does to the registers, which capstone tells only in part. */
#ifndef RPROF_INSPECT_ARCH_ARM64_INSN_H
#define RPROF_INSPECT_ARCH_ARM64_INSN_H

#include <capstone/capstone.h>
#include <string.h>

#include "inspect/arch/steps.h"

#define INSN_BYTES 4

#define FRAME_POINTER 29
#define LINK_REGISTER 30
#define STACK_POINTER 31
#define CALLER_SAVED ((REGISTER_BIT(19) - 1) | REGISTER_BIT(LINK_REGISTER))

/* br, blr and ret, with or without a check of the target's signature. Capstone 4 lacks the checks. */
#define IS_INDIRECT(word) ((word) >> 25 == 0x6b)
#define INDIRECT_KIND(word) ((word) >> 21 & 3)
#define INDIRECT_REGISTER(word) ((word) >> 5 & 31)
#define IS_RETURN(word) (IS_INDIRECT(word) && INDIRECT_KIND(word) == 2)

static inline uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

/* In bytes; 0 for no register. */
uint8_t register_size(unsigned int reg);

static inline bool is_zero_register(unsigned int reg)
{
	return reg == ARM64_REG_XZR || reg == ARM64_REG_WZR;
}

/* A plain load or store. */
struct access {
	uint8_t count; /* of registers, which are the first operands; 0 for any other instruction */
	uint8_t size; /* of each */
	bool stores;
	const cs_arm64_op *memory;
	int64_t advance; /* what is added to the base afterwards */
};

struct access access_of(const cs_insn *raw);

/* The registers that it may change. */
uint64_t clobbers_of(const cs_insn *raw);

/* A constant takes several instructions to make, and an address two. It starts zeroed. */
struct constants {
	uint64_t known, addresses; /* a bit for each register */
	uint64_t values[NO_REGISTER + 1];
};

/* False if it is not known. */
bool constant_of(const struct constants *constants, const cs_arm64_op *op, uint64_t *value);

/* Goes past the instruction. It takes the code in the order of its addresses, so it may guess. */
void constants_follow(struct constants *constants, const cs_insn *raw);

#endif
