// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Knows the bytes of the x86-64 instructions that are scanned for. */
#include <string.h>

#include "inspect/arch/scan.h"

#define CALL_OPCODE 0xe8

/* 66, perhaps a REX prefix, add or mov to memory, and an address with one byte of offset. */
static bool is_short_write(const uint8_t *at, uint8_t offset)
{
	at += (at[1] & 0xf8) == 0x40 ? 2 : 1;
	return (at[0] == 0x01 || at[0] == 0x89) && at[1] >> 6 == 1 &&
	       at[(at[1] & 7) == 4 ? 3 : 2] == offset;
}

/* c7 after REX.W. Two of the registers take one more byte to name. */
static bool is_word_store(const uint8_t *at, uint8_t word)
{
	const uint8_t constant[] = { word, 0, 0, 0 };

	return (at[-1] & 0xfe) == 0x48 &&
	       !memcmp(at + (at[1] == 0x04 || at[1] == 0x45 ? 3 : 2), constant, sizeof(constant));
}

/* c6, an address with an offset from 64 to 255, and the constant. One register takes a byte more. */
static bool is_byte_store(const uint8_t *at, uint8_t byte)
{
	const uint8_t *offset = at + ((at[1] & 7) == 4 ? 3 : 2);

	if (offset[0] < 64)
		return false;
	if (at[1] >> 3 == 010)
		return offset[1] == byte;
	return at[1] >> 3 == 020 && !offset[1] && !offset[2] && !offset[3] && offset[4] == byte;
}

/* Calls, jumps and loads of constants all end in 32 bits that count from their end. */
static uint64_t target_at(const struct segment *s, size_t at)
{
	int32_t distance;

	memcpy(&distance, s->code + at, sizeof(distance));
	return s->start + at + sizeof(distance) + distance;
}

static void find_references(const struct segment *s, const struct addresses *targets,
			    struct addresses *found)
{
	uint64_t filter = 0;

	for (size_t i = 0; i < targets->count; i++)
		filter |= 1ULL << (targets->list[i] / 16 % 64);

	for (size_t at = 0; at < s->size; at++) {
		const uint64_t target = target_at(s, at);

		if (!(filter >> (target / 16 % 64) & 1))
			continue;
		for (size_t i = 0; i < targets->count; i++)
			if (target == targets->list[i])
				scan_note(found, s->start + at);
	}
}

static void find_opcode(const struct segment *s, uint8_t opcode,
			bool (*matches)(const uint8_t *at, uint8_t operand), uint8_t operand,
			struct addresses *found)
{
	const uint8_t *end = s->code + s->size;

	for (const uint8_t *at = s->code; (at = memchr(at, opcode, end - at)); at++)
		if (at > s->code && matches(at, operand))
			scan_note(found, s->start + (at - s->code));
}

void scan_code(const struct elf_file *file, const struct clues *clues, struct addresses *references,
	       struct addresses *short_writes, struct addresses *word_stores)
{
	for (struct segment s = {}; scan_next(file, &s);) {
		find_references(&s, &clues->targets, references);
		find_opcode(&s, 0x66, is_short_write, clues->short_offset, short_writes);
		find_opcode(&s, 0xc7, is_word_store, clues->word, word_stores);
	}
}

void scan_byte_stores(const struct elf_file *file, uint8_t byte, struct addresses *stores)
{
	for (struct segment s = {}; scan_next(file, &s);)
		find_opcode(&s, 0xc6, is_byte_store, byte, stores);
}

void scan_calls(const struct elf_file *file, uint64_t function, struct addresses *calls)
{
	for (struct segment s = {}; scan_next(file, &s);) {
		const uint8_t *end = s.code + s.size;

		for (const uint8_t *at = s.code; (at = memchr(at, CALL_OPCODE, end - at)); at++)
			if (target_at(&s, at + 1 - s.code) == function)
				scan_note(calls, s.start + (at - s.code));
	}
}
