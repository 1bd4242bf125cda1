// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a binary costs is bounded, whatever it holds. This program stands in for a libruby. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "inspect/arch/disasm.h"
#include "inspect/code/raise.h"
#include "inspect/ruby/alloc.h"

#include "harness.h"

static const char ruby_version[] __attribute__((used)) = "3.4.0";

#define FUNCTION(name, body)                                       \
	asm(".pushsection .text\n" #name ": .cfi_startproc\n" body \
	    "ret; .cfi_endproc; .popsection\n")

/* Following every call to the full depth would take hours. */
FUNCTION(rb_wb_protected_newobj_of, ".rept 6000; call calls_back; .endr\n");
FUNCTION(calls_back, ".rept 6000; call rb_wb_protected_newobj_of; .endr\n");

static const char debug_message[] __attribute__((used)) = "Exception '%s'";

FUNCTION(rb_exc_raise, ".skip 200000, 0x90; lea debug_message(%rip), %rdi\n");
FUNCTION(huge, ".skip 1 << 20, 0x90\n");

static int copy_of_self(void)
{
	const int self = open("/proc/self/exe", O_RDONLY), copy = memfd_create("libruby", 0);

	while (sendfile(copy, self, NULL, 1 << 20) > 0)
		;
	close(self);
	return copy;
}

static bool can_read_function(const struct elf_file *file, const char *name)
{
	struct pieces pieces;
	GElf_Sym symbol;

	return elf_file_symbol(file, name, &symbol) &&
	       disasm_function(file, symbol.st_value, &pieces, NULL, NULL);
}

TEST(a_search_of_code_gives_up_past_its_limit)
{
	struct error err;
	struct binary *binary = binary_open(copy_of_self(), "libruby", &err);

	ASSERT_NE(NULL, binary);
	EXPECT_TRUE(can_read_function(binary->file, "calls_back"));
	EXPECT_FALSE(can_read_function(binary->file, "huge"));
	EXPECT_EQ(0, raise_point(binary->file));
	EXPECT_EQ(0, allocator_of(binary)->points.count);
}

TEST_HARNESS_MAIN
