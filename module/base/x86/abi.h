/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* x86-64 and its ABI; see ../arch.h. */
#ifndef RPROF_BASE_X86_ABI_H
#define RPROF_BASE_X86_ABI_H

#define RPROF_ARCH x86
#define RPROF_ARCH_NAME "x86-64"
#define RPROF_ELF_MACHINE EM_X86_64
#define RPROF_MULTIARCH_DIR "/usr/lib/x86_64-linux-gnu"

/* A non-canonical address would raise a general protection fault, about which the kernel warns. */
#define RPROF_USER_WORD_MASK 0x00007ffffffffff8ULL
#define RPROF_TAG_MASK 0ULL

static inline __u64 rprof_unsign(__u64 address)
{
	return address;
}

#define RPROF_PAGE_BYTES 4096ULL

#define RPROF_HAS_WATCHPOINTS true

#define RPROF_TCB_FOLLOWS_THREAD false
#define RPROF_THREAD_TID(musl) ((musl) ? 0x30 : 0x2d0)
#define RPROF_TCB_DTV(musl) 8
#define RPROF_MUTEX_SIZEOF(musl) 40

#define RPROF_GENERIC_CALL(nr)                        \
	((nr) == __NR_poll	 ? __NR_ppoll :       \
	 (nr) == __NR_select	 ? __NR_pselect6 :    \
	 (nr) == __NR_epoll_wait ? __NR_epoll_pwait : \
				   (nr))

#define RPROF_CALL_PUSHES 8
#define RPROF_JUMP_REGISTERS 8

#define RPROF_DWARF_BP 6
#define RPROF_DWARF_SP 7
#define RPROF_DWARF_IP 16

/* The return address never moves, so a rule says only where the bp is. */
#define RPROF_RETURN_AT(saved) (-8)
#define RPROF_BP_AT(saved) (saved)

static inline bool rprof_pack_saved(__s64 return_at, __s64 bp_at, __s16 *saved)
{
	*saved = bp_at == (__s16)bp_at ? bp_at : 0;
	return return_at == RPROF_RETURN_AT(*saved);
}

#define RPROF_SIGNAL_BP 120
#define RPROF_SIGNAL_SP 160
#define RPROF_SIGNAL_IP 168
#define RPROF_SIGNAL_LINK 0

#define RPROF_FIBER_RETURNS_TO_START false

#define RPROF_PLT_ENTRY 16

/* YJIT saves three registers on the stack as it is entered, and keeps nothing else there. */
#define RPROF_YJIT_FRAME 24
#define RPROF_YJIT_SAVES_BP false
#define RPROF_YJIT_PROLOGUE 96

#define RPROF_EMULATED_CODE "nop; ret"
#define RPROF_STEPPED_CODE "mov %eax, %eax; ret"

static inline bool rprof_uprobe_emulates(const __u8 *code)
{
	switch (code[0]) {
	case 0x50 ... 0x57: /* push */
	case 0x70 ... 0x7f: /* a conditional jump */
	case 0x90: /* nop */
	case 0xe8 ... 0xe9: /* call, jmp */
	case 0xeb:
		return true;
	case 0x0f:
		return code[1] >= 0x80 && code[1] <= 0x8f;
	case 0x41:
		return code[1] >= 0x50 && code[1] <= 0x57;
	default:
		return false;
	}
}

#endif
