// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Code with instructions that are newer than capstone is cut where the assembler cut it. */
#include <fcntl.h>

#include "inspect/arch/disasm.h"

#include "harness.h"

#define SAMPLE(text) "1: " text "; 2: .pushsection .rodata.lengths; .byte 2b - 1b; .popsection\n"

/* clang-format off */
asm(".pushsection .rodata.lengths, \"a\"; lengths: .popsection\n"
	".pushsection .text; samples:\n"
	SAMPLE("rdsspq %rax")
	SAMPLE("rdsspq %r11")
	SAMPLE("incsspq %rcx")
	SAMPLE("incsspd %eax")
	SAMPLE("kmovd %k1, %eax")
	SAMPLE("kmovq 8(%rsp), %k2")
	SAMPLE("kshiftrd $16, %k0, %k1")
	SAMPLE("vpternlogq $0x96, 4096(%rip), %xmm1, %xmm2")
	SAMPLE("vpcmpub $4, (%rax,%rbx,2), %ymm16, %k1")
	SAMPLE("vpinsrq $1, %r8, %xmm20, %xmm21")
	SAMPLE("vpsrlq $3, %xmm17, %xmm18")
	SAMPLE("vpshufd $0xe0, 0x12345(,%rcx,8), %xmm19")
	SAMPLE("vpshldq $7, %zmm1, %zmm2, %zmm3")
	SAMPLE("vpopcntq 64(%r13), %zmm4")
	SAMPLE("vmovdqu8 %ymm22, 0x1001(%r12)")
	SAMPLE("vaesenc %ymm1, %ymm2, %ymm3")
	SAMPLE("ret")
	".size samples, . - samples; .popsection\n"
	".pushsection .rodata.lengths; .size lengths, . - lengths; .popsection");
/* clang-format on */

struct cuts {
	uint64_t addresses[32];
	size_t count;
};

static bool note_cut(const struct insn *insn, void *data)
{
	struct cuts *cuts = data;

	cuts->addresses[cuts->count++] = insn->address;
	return cuts->count == ARRAY_SIZE(cuts->addresses);
}

TEST(shadow_stack_and_avx_512_instructions_have_their_lengths)
{
	struct elf_file *file = elf_file_open(open("/proc/self/exe", O_RDONLY));
	struct cuts cuts = {};
	struct code_range range;
	GElf_Sym code, table;
	uint8_t lengths[32];

	ASSERT_TRUE(file && elf_file_symbol(file, "samples", &code) &&
		    elf_file_symbol(file, "lengths", &table));
	range = (struct code_range){ code.st_value, code.st_value + code.st_size };
	EXPECT_TRUE(disasm_range(file, range, note_cut, &cuts));

	ASSERT_EQ(cuts.count, elf_file_read(file, table.st_value, lengths, table.st_size));
	for (size_t i = 0; i < cuts.count; range.start += lengths[i++])
		EXPECT_EQ(range.start, cuts.addresses[i]);
	elf_file_close(file);
}

TEST_HARNESS_MAIN
