/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Everything that the module knows about the processor and its ABI. */
#ifndef RPROF_BASE_ARCH_H
#define RPROF_BASE_ARCH_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

#ifndef __x86_64__
#error "rprof supports x86-64 only"
#endif

/*
 * Turns any number into the address of an aligned word in userspace. A non-canonical address
 * would raise a general protection fault, about which the kernel warns.
 */
#define RPROF_USER_WORD_MASK 0x00007ffffffffff8ULL

#define RPROF_ARCH_NAME "x86-64"
#define RPROF_ELF_MACHINE EM_X86_64
#define RPROF_MULTIARCH_DIR "/usr/lib/x86_64-linux-gnu"

/* The thread pointer is the pthread_t. It leads to the thread's id and its TLS blocks. */
#define RPROF_TCB_DTV 8
#define RPROF_TCB_TID(musl) ((musl) ? 0x30 : 0x2d0)
#define RPROF_DTV_SIZEOF(musl) ((musl) ? 8 : 16)
#define RPROF_DTV_UNALLOCATED (~0ULL)

/* A call that only this ABI has, as the one that all have with the same first arguments. */
#define RPROF_GENERIC_CALL(nr)                        \
	((nr) == __NR_poll	 ? __NR_ppoll :       \
	 (nr) == __NR_select	 ? __NR_pselect6 :    \
	 (nr) == __NR_epoll_wait ? __NR_epoll_pwait : \
				   (nr))

/* All that unwinding a native stack needs, with their numbers in DWARF. */
struct rprof_registers {
	__u64 ip, sp, bp;
};

#define RPROF_DWARF_BP 6
#define RPROF_DWARF_SP 7
#define RPROF_DWARF_IP 16

/* Where a signal's ucontext_t has them. */
#define RPROF_SIGNAL_BP 120
#define RPROF_SIGNAL_SP 160
#define RPROF_SIGNAL_IP 168

#define RPROF_PLT_ENTRY 16

/* YJIT saves three registers on the stack as it is entered, and keeps nothing else there. */
#define RPROF_YJIT_FRAME 24
/* The most bytes that it takes for that, and to choose a block. */
#define RPROF_YJIT_PROLOGUE 96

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

/* Whether a uprobe at the instruction that starts with @code needs no step; see uprobes.c. */
static inline bool rprof_uprobe_emulates(const __u8 code[2])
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

#ifdef __KERNEL__

#include <linux/math64.h>
#include <linux/preempt.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/debugreg.h>
#include <asm/fsgsbase.h>
#include <asm/msr.h>
#include <asm/tsc.h>
#include <asm/unwind.h>

/* The register itself: thread.fsbase is only as fresh as the last context switch. */
static inline u64 rprof_thread_pointer(void)
{
	return x86_fsbase_read_cpu();
}

/* The cheapest clock. It need not agree between CPUs. */
static inline u64 rprof_cycles(void)
{
	return rdtsc();
}

/* 0 if the kernel has failed to calibrate the counter, as it may in a busy guest. */
static inline u64 rprof_cycles_in(u64 ns)
{
	return mul_u64_u32_div(ns, tsc_khz, NSEC_PER_MSEC);
}

/* user_access_begin() without its test of a range: a mask confines each load to userspace. */
#define rprof_user_access_resume() __uaccess_begin_nospec()

static __always_inline bool rprof_user_access_begin(void)
{
	rprof_user_access_resume();
	return true;
}

/* For a load whose address is masked, which confines speculation too, so it needs no barrier. */
#define rprof_masked_access_begin() __uaccess_begin()

/*
 * Kinds of unsafe_get_user() for the walker's hot loop, in which the load is part of what is done
 * with the word. They have no asm goto with an output, for want of which some compilers take four
 * instructions for a load.
 */
/* clang-format off */
#define rprof_user_expect(address, value, otherwise)					\
	({										\
		asm goto("1:	cmpq %0, %1\n"						\
			 "	jne %l2\n"						\
			 _ASM_EXTABLE_UA(1b, (%l2))					\
			 : : "re"((u64)(value)), "m"(*(const u64 __force *)(address))	\
			 : "cc" : otherwise);						\
	})

#define rprof_user_match(base, offset, value, found)					\
	({										\
		asm goto("1:	cmpq %0, %c2(%1)\n"					\
			 "	je %l3\n"						\
			 "2:\n" _ASM_EXTABLE_UA(1b, 2b)					\
			 : : "re"((u64)(value)), "r"(base), "i"(offset)			\
			 : "cc" : found);						\
	})

#define rprof_user_expect_none(base, offset, bits, otherwise)				\
	({										\
		asm goto("1:	testq %0, %c2(%1)\n"					\
			 "	jne %l3\n"						\
			 _ASM_EXTABLE_UA(1b, (%l3))					\
			 : : "re"((u64)(bits)), "r"(base), "i"(offset)			\
			 : "cc" : otherwise);						\
	})
/* clang-format on */

static __always_inline u64 rprof_user_bits(u64 address, u64 mask)
{
	asm volatile("1:	andq %1, %0\n"
		     "2:\n" _ASM_EXTABLE_UA(1b, 2b)
		     : "+r"(mask)
		     : "m"(*(const u64 __force *)address)
		     : "cc");
	return mask;
}

/* A word that is not there adds nothing. */
static __always_inline u64 rprof_user_add(u64 sum, u64 address)
{
	asm volatile("1:	addq %1, %0\n"
		     "2:\n" _ASM_EXTABLE_UA(1b, 2b)
		     : "+r"(sum)
		     : "m"(*(const u64 __force *)address)
		     : "cc");
	return sum;
}

/* In a context switch, and while the kernel patches itself, the page tables are not current's. */
static inline bool rprof_own_memory_is_mapped(void)
{
	return !current->mm || read_cr3_pa() == __pa(current->mm->pgd);
}

/*
 * For a huge page that is present. Besides NUMA balancing, pmdp_invalidate() makes one fault, for as
 * long as a migration or a split waits for other CPUs.
 */
static inline bool rprof_pmd_faults(pmd_t pmd)
{
	return !(pmd_flags(pmd) & _PAGE_PRESENT);
}

/* Whether the probed code ran for the current task, and not for an interrupt on top of it. */
static inline bool rprof_kprobe_in_task(bool by_ftrace)
{
	unsigned int count = preempt_count();

	/*
	 * An int3 in the kernel is entered like an NMI; see exc_int3(). ftrace makes a call. So
	 * does a jump-optimised probe, under which a real NMI passes for the task.
	 */
	if (count & NMI_MASK && !by_ftrace)
		count -= NMI_OFFSET + HARDIRQ_OFFSET;
	return !(count & (NMI_MASK | HARDIRQ_MASK)) && !in_serving_softirq();
}

/* The length that perf wants for a breakpoint on an instruction. */
#define RPROF_BREAKPOINT_LEN sizeof(long)

/* The low bit of each debug register's type in DR7. Only DR_RW_READ has both bits. */
#define RPROF_DR7_TYPES (0x1111UL << DR_CONTROL_SHIFT)

/*
 * Turns this CPU's watchpoints off if any traps at reads, and returns whether it did. Interrupts
 * must stay off until rprof_unmute_watchpoints().
 */
static inline bool rprof_mute_watchpoints(void)
{
	const unsigned long dr7 = this_cpu_read(cpu_dr7);

	return unlikely(dr7 & (dr7 >> 1) & RPROF_DR7_TYPES) && local_db_save();
}

/* As they are to be now: one may have been moved meanwhile. */
static inline void rprof_unmute_watchpoints(void)
{
	local_db_restore(this_cpu_read(cpu_dr7));
}

/* The arguments of a C function that is about to start, in the kernel or in userspace. */
static inline void rprof_call_args(const struct pt_regs *regs, u64 args[6])
{
	args[0] = regs->di;
	args[1] = regs->si;
	args[2] = regs->dx;
	args[3] = regs->cx;
	args[4] = regs->r8;
	args[5] = regs->r9;
}

/* The same for the system call that the current task is in. */
static inline void rprof_syscall_args(u64 args[6])
{
	const struct pt_regs *regs = task_pt_regs(current);

	rprof_call_args(regs, args);
	args[3] = regs->r10;
}

/* A function with this prefix gets a system call's arguments in a structure. */
#define RPROF_SYSCALL_PREFIX "__x64_sys_"

/* Where a user function's return address is, at its first instruction and at its return. */
static inline u64 rprof_return_slot(const struct pt_regs *regs)
{
	return regs->sp;
}

static inline struct rprof_registers rprof_user_registers(void)
{
	const struct pt_regs *regs = task_pt_regs(current);

	return (struct rprof_registers){ regs->ip, regs->sp, regs->bp };
}

/* For a task that is in the kernel: whether a system call, and no fault or interrupt, took it there. */
static inline bool rprof_is_in_syscall(void)
{
	return (long)task_pt_regs(current)->orig_ax >= 0;
}

/* Stores the kernel stack at @regs, innermost first, and returns its depth. */
static inline unsigned int rprof_kernel_stack(struct pt_regs *regs, u64 *addresses,
					      unsigned int max)
{
	struct unwind_state state;
	unsigned int nr = 0;

	addresses[nr++] = instruction_pointer(regs);
	for (unwind_start(&state, current, regs, NULL); nr < max && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		/* One byte back is inside the call, even where it ends its function. */
		addresses[nr++] = address - 1;
	}
	return nr;
}

#endif /* __KERNEL__ */
#endif
