/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Chooses the processor. Each has a folder, whose abi.h says these things to the tools too:
 *
 * RPROF_ARCH		the name of its folders
 * RPROF_USER_WORD_MASK	turns any number into the address of an aligned word in userspace
 * RPROF_TAG_MASK	the bits of a pointer that loads and stores ignore
 * rprof_unsign()	takes the signature from a return address
 * RPROF_PAGE_BYTES	the size of a page, for the tools
 * RPROF_HAS_WATCHPOINTS	whether a module can have one without holding up the target
 *
 * RPROF_TCB_FOLLOWS_THREAD	the thread pointer is not the pthread_t, but lies after that structure
 * RPROF_THREAD_TID	where that structure has the thread's id
 * RPROF_TCB_DTV	where the table of TLS blocks is, from the thread pointer
 * RPROF_MUTEX_SIZEOF	that of a pthread_mutex_t, which moves much in Ruby's structures
 * RPROF_GENERIC_CALL	a call that only this ABI has, as one that all have with those first arguments
 *
 * RPROF_CALL_PUSHES	the bytes that a call puts on the stack; with none, it sets a link register
 * RPROF_JUMP_REGISTERS	how many words at the start of a jmp_buf are registers
 * RPROF_RETURN_AT, RPROF_BP_AT	where a frame has saved those two, from its CFA, by its rule
 * rprof_pack_saved()	makes that part of a rule, if it can
 * RPROF_SIGNAL_*	where a signal's frame has the registers
 * RPROF_FIBER_RETURNS_TO_START	a fiber's first function may have its own start for a caller
 * RPROF_YJIT_FRAME	where YJIT's code has its return address, from the stack pointer
 * RPROF_YJIT_PROLOGUE	the most bytes that it takes to make that frame, and to choose a block
 *
 * rprof_uprobe_emulates()	whether a uprobe at the instruction needs no step; it reads 4 bytes
 * RPROF_EMULATED_CODE, RPROF_STEPPED_CODE	a function that starts with each kind, and does nothing
 *
 * Its kernel.h has the registers, the clock, and the loads behind those of port.h.
 */
#ifndef RPROF_BASE_ARCH_H
#define RPROF_BASE_ARCH_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

/* All that unwinding a native stack needs. */
struct rprof_registers {
	__u64 ip, sp, bp;
	__u64 link; /* 0 if there is no such register, or it is not known */
};

#if defined(__x86_64__)
#include "base/x86/abi.h"
#ifdef __KERNEL__
#include "base/x86/kernel.h"
#endif
#elif defined(__AARCH64EL__)
#include "base/arm64/abi.h"
#ifdef __KERNEL__
#include "base/arm64/kernel.h"
#endif
#else
#error "rprof supports x86-64 and little-endian arm64 only"
#endif

#define RPROF_UNTAGGED(pointer) ((pointer) & ~RPROF_TAG_MASK)

#define RPROF_DTV_SIZEOF(musl) ((musl) ? 8 : 16)
#define RPROF_DTV_UNALLOCATED (~0ULL)

/* The mask for the first @count bytes of a word, which are fewer than all. */
#define RPROF_FIRST_BYTES(count) ((1ULL << 8 * (count)) - 1)

/* How many bytes of @word come before its first NUL; all 8 if it has none. */
static inline unsigned int rprof_bytes_before_nul(__u64 word)
{
	const __u64 nuls = (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;

	return nuls ? __builtin_ctzll(nuls) / 8 : 8;
}

/* What lies @address % 8 bytes into @word, moved to the low bits. */
#define RPROF_WORD_PART(word, address) ((word) >> 8 * ((address)&7))

#endif
