/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* arm64 and its ABI; see ../arch.h. */
#ifndef RPROF_BASE_ARM64_ABI_H
#define RPROF_BASE_ARM64_ABI_H

#define RPROF_ARCH arm64
#define RPROF_ARCH_NAME "arm64"
#define RPROF_ELF_MACHINE EM_AARCH64
#define RPROF_MULTIARCH_DIR "/usr/lib/aarch64-linux-gnu"

/*
 * The widest address space, whose end is mapped only on request. With fewer bits, what lies beyond
 * them faults like any hole. Bit 55 would choose the kernel's page tables.
 */
#define RPROF_USER_WORD_MASK 0x000ffffffffffff8ULL
#define RPROF_TAG_MASK 0xff00000000000000ULL

/* Only the processor knows how many bits a signature has. One that signs nothing skips xpaclri. */
static inline __u64 rprof_unsign(__u64 address)
{
	register __u64 link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
}

#define RPROF_PAGE_BYTES ((__u64)getpagesize())

/*
 * A watchpoint traps before the access, and the kernel steps past that only for perf's own handler.
 * With any other, the thread would trap there for ever. The same goes for a breakpoint.
 */
#define RPROF_HAS_WATCHPOINTS false

#define RPROF_TCB_FOLLOWS_THREAD true
#define RPROF_THREAD_TID(musl) ((musl) ? 0x20 : 0xd0)
#define RPROF_TCB_DTV(musl) ((musl) ? -8 : 0)
#define RPROF_MUTEX_SIZEOF(musl) ((musl) ? 40 : 48)

#define RPROF_GENERIC_CALL(nr) (nr)

#define RPROF_CALL_PUSHES 0
#define RPROF_JUMP_REGISTERS 11

#define RPROF_DWARF_BP 29
#define RPROF_DWARF_SP 31
#define RPROF_DWARF_IP 32

/*
 * The return address may be anywhere in a frame, and a rule counts that place in half words. Its low
 * bit says that the bp lies just before, as in a frame record.
 */
#define RPROF_RETURN_AT(saved) (((saved) & ~1) * 4)
#define RPROF_BP_AT(saved) ((saved)&1 ? RPROF_RETURN_AT(saved) - 8 : 0)

static inline bool rprof_pack_saved(__s64 return_at, __s64 bp_at, __s16 *saved)
{
	*saved = return_at / 4 | (bp_at == return_at - 8);
	return return_at < 0 && return_at == RPROF_RETURN_AT(*saved);
}

/* In struct rt_sigframe. */
#define RPROF_SIGNAL_BP 544
#define RPROF_SIGNAL_LINK 552
#define RPROF_SIGNAL_SP 560
#define RPROF_SIGNAL_IP 568

#define RPROF_FIBER_RETURNS_TO_START true

/* With a landing pad, and a check of the signature. */
#define RPROF_PLT_ENTRY 24

/* YJIT makes a frame record as it is entered, and saves three registers, in two words each. */
#define RPROF_YJIT_FRAME 56
#define RPROF_YJIT_SAVES_BP true
#define RPROF_YJIT_PROLOGUE 128

#define RPROF_EMULATED_CODE "ret"
#define RPROF_STEPPED_CODE "mov x0, x0; ret"

/* Whatever depends on its own address; see decode-insn.c. */
static inline bool rprof_uprobe_emulates(const __u8 *code)
{
	const __u8 top = code[3];

	return (top & 0x1f) == 0x10 || /* adr, adrp */
	       (top & 0x7c) == 0x14 || /* b, bl */
	       (top & 0x7c) == 0x34 || /* cbz, tbz and their opposites */
	       top == 0x54 || /* b.cond */
	       top == 0xd6; /* br, blr, ret */
}

#endif
