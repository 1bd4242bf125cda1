/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module needs of an x86-64 kernel; see ../arch.h. */
#ifndef RPROF_BASE_X86_KERNEL_H
#define RPROF_BASE_X86_KERNEL_H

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

#define rprof_user_access_end() user_access_end()
#define rprof_user_load(word, address, fault) \
	unsafe_get_user(word, (const u64 __user *)(address), fault)
#define rprof_user_copy(to, address, len) \
	(!raw_copy_from_user(to, (const void __user *)(address), len))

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

/* For a page that is present. */
#define rprof_pte_faults(pte) pte_protnone(pte)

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

/* The seventh, in userspace: its value, or else false and its address. */
static inline bool rprof_seventh_arg(const struct pt_regs *regs, u64 *arg)
{
	*arg = regs->sp + sizeof(u64);
	return false;
}

static inline struct rprof_registers rprof_registers_in(const struct pt_regs *regs)
{
	return (struct rprof_registers){ regs->ip, regs->sp, .bp = regs->bp };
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

#endif
