// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Knows the bits of the arm64 instructions that are scanned for. */
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/scan.h"

#define IS_JUMP_OR_CALL(word) (((word)&0x7c000000) == 0x14000000)
#define IS_CALL(word) ((word) >> 26 == 0x25)
/* Each with an offset that counts in its own size. */
#define IS_BYTE_STORE(word) ((word) >> 22 == 0x0e4)
#define IS_SHORT_STORE(word) ((word) >> 22 == 0x1e4)
#define IS_VECTOR_LOAD(word) ((word) >> 22 == 0x0f7)
#define OFFSET_OF(word) ((word) >> 10 & 0xfff)
/* Of 16 bits, to a register of either width. */
#define IS_CONSTANT(word, value) (((word)&0x7fffffe0) == (0x52800000U | (value) << 5))
#define REGISTER_OF(word) ((word)&31)

/* The low bits of an address, which the instruction that follows adrp adds. */
#define ADRP_PAGE 4096

static uint64_t target_of(uint32_t word, uint64_t address)
{
	return address + (int32_t)(word << 6) / 16;
}

static bool refers_to(uint32_t word, uint64_t address, uint64_t target)
{
	return IS_VECTOR_LOAD(word) ? 16 * OFFSET_OF(word) == target % ADRP_PAGE :
				      target_of(word, address) == target;
}

void scan_code(const struct elf_file *file, const struct clues *clues, struct addresses *references,
	       struct addresses *short_writes, struct addresses *word_stores)
{
	for (struct segment s = {}; scan_next(file, &s);) {
		for (size_t at = 0; at < s.size; at += INSN_BYTES) {
			const uint32_t word = word_at(s.code + at);

			if (IS_JUMP_OR_CALL(word) || IS_VECTOR_LOAD(word))
				for (size_t i = 0; i < clues->targets.count; i++)
					if (refers_to(word, s.start + at, clues->targets.list[i]))
						scan_note(references, s.start + at);
			if ((IS_SHORT_STORE(word) && 2 * OFFSET_OF(word) == clues->short_offset) ||
			    (IS_BYTE_STORE(word) && OFFSET_OF(word) == clues->short_offset))
				scan_note(short_writes, s.start + at);
			if (IS_CONSTANT(word, clues->word))
				scan_note(word_stores, s.start + at);
		}
	}
}

void scan_byte_stores(const struct elf_file *file, uint8_t byte, struct addresses *stores)
{
	for (struct segment s = {}; scan_next(file, &s);) {
		/* For each register, where the constant is no longer near. */
		size_t until[32] = {};

		for (size_t at = 0; at < s.size; at += INSN_BYTES) {
			const uint32_t word = word_at(s.code + at);

			if (IS_CONSTANT(word, byte))
				until[REGISTER_OF(word)] = at + 2 * NEAR * INSN_BYTES;
			if (IS_BYTE_STORE(word) && OFFSET_OF(word) >= 64 &&
			    at < until[REGISTER_OF(word)])
				scan_note(stores, s.start + at);
		}
	}
}

void scan_calls(const struct elf_file *file, uint64_t function, struct addresses *calls)
{
	for (struct segment s = {}; scan_next(file, &s);) {
		for (size_t at = 0; at < s.size; at += INSN_BYTES) {
			const uint32_t word = word_at(s.code + at);

			if (IS_CALL(word) && target_of(word, s.start + at) == function)
				scan_note(calls, s.start + at);
		}
	}
}
