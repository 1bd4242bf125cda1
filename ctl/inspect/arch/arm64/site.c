// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Knows which arm64 instructions can bear a uprobe; see arch/arm64/kernel/probes/decode-insn.c.
 *
 * The kernel cannot be asked: it looks at none until a target maps the file, when a refusal has nobody
 * to go to. And it takes some that then hang or harm the target.
 */
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/site.h"

/* Several times the length of a loop of exclusive accesses. */
#define MAX_ATOMIC_INSNS 16

#define MATCHES(word, mask, value) (((word) & (mask)) == (value))
#define IS_EXCLUSIVE(word) MATCHES(word, 0x3f800000, 0x08000000)
#define LOADS(word) ((word) >> 22 & 1)

/* The first that matches decides. */
static const struct {
	uint32_t mask, value;
	bool safe;
} kinds[] = {
	{ 0x3f000000, 0x08000000, false }, /* exclusive and ordered accesses */
	{ 0x3b000000, 0x18000000, false }, /* a load of a literal, which oopses some kernels */
	{ 0x3b200c00, 0x19000400, false }, /* a copy or a fill, whose three parts go together */
	{ 0x0a000000, 0x08000000, true }, /* any other access */
	{ 0x1c000000, 0x10000000, true }, /* arithmetic with a constant, adr and adrp */
	{ 0x0a000000, 0x0a000000, true }, /* arithmetic on registers and vectors */
	{ 0x7c000000, 0x14000000, true }, /* b, bl */
	{ 0x7c000000, 0x34000000, true }, /* cbz, tbz and their opposites */
	{ 0xff000010, 0x54000000, true }, /* b.cond */
	{ 0xffffffff, 0xd63f03c0, false }, /* blr x30, whose target some kernels overwrite first */
	{ 0xffdffc1f, 0xd61f0000, true }, /* br, blr */
	{ 0xfffffc1f, 0xd65f0000, true }, /* ret, but not with a check of the signature */
	{ 0xffffffff, 0xd503201f, true }, /* nop */
	{ 0xffffff3f, 0xd503241f, true }, /* bti */
	{ 0xffffffbf, 0xd503233f, true }, /* paciasp, pacibsp */
	{ 0xffffffe0, 0xd53bd040, true }, /* a read of the thread pointer */
};

static bool is_safe_kind(uint32_t word)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (MATCHES(word, kinds[i].mask, kinds[i].value))
			return kinds[i].safe;
	return false;
}

/* A trap there makes the store fail, and its loop go round for ever. */
static bool follows_exclusive_load(const struct elf_file *file, uint64_t address)
{
	uint32_t word;

	for (int i = 1; i <= MAX_ATOMIC_INSNS; i++) {
		if (!elf_file_read(file, address - i * INSN_BYTES, &word, sizeof(word)))
			break;
		if (IS_EXCLUSIVE(word))
			return LOADS(word);
	}
	return false;
}

bool site_is_safe(const struct elf_file *file, uint64_t address)
{
	uint32_t word;

	return !(address % INSN_BYTES) &&
	       elf_file_read(file, address, &word, sizeof(word)) == sizeof(word) &&
	       is_safe_kind(word) && !follows_exclusive_load(file, address);
}

/* Signing the return address does not count, as the module takes the signature off. */
bool site_disturbs_call(const struct insn *insn)
{
	return clobbers_of(insn->detail) &
	       (argument_registers | REGISTER_BIT(STACK_POINTER) | REGISTER_BIT(LINK_REGISTER));
}
