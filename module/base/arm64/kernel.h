/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module needs of an arm64 kernel; see ../arch.h. */
#ifndef RPROF_BASE_ARM64_KERNEL_H
#define RPROF_BASE_ARM64_KERNEL_H

#include <linux/hw_breakpoint.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/timex.h>
#include <linux/uaccess.h>
#include <asm/insn.h>

#ifndef _ASM_EXTABLE_UACCESS
#error "on arm64, rprof needs the exception tables that Linux has from 6.0 on"
#endif

#if CONFIG_PGTABLE_LEVELS < 3
#error "rprof needs three levels of page tables; choose more bits in CONFIG_ARM64_VA_BITS"
#endif

/* The register itself: the thread's copy is only as fresh as the last context switch. */
static inline u64 rprof_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}

/* It may tick only every few dozen nanoseconds, which evens out over many hits. */
static inline u64 rprof_cycles(void)
{
	return get_cycles();
}

/* 0 if the firmware has not told the counter's rate. */
static inline u64 rprof_cycles_in(u64 ns)
{
	return mul_u64_u32_div(ns, arch_timer_get_cntfrq(), NSEC_PER_SEC);
}

/*
 * The loads are privileged, as a futex's are, and a mask confines them to userspace. Unlike those of
 * get_user(), they can read a window in the kernel's own mapping, check no memory tag, and set off
 * no watchpoint of the target's.
 */
#define rprof_user_access_resume() uaccess_enable_privileged()
#define rprof_masked_access_begin() uaccess_enable_privileged()
#define rprof_user_access_end() uaccess_disable_privileged()

static __always_inline bool rprof_user_access_begin(void)
{
	rprof_user_access_resume();
	return true;
}

#define RPROF_WORD_AT(address) (*(const u64 __force *)(address))
/* Marks an operand of the asm, for the tools that would take it for a remainder. */
#define RPROF_OPERAND(name) name

/* None of these has an asm goto with an output, which some compilers get wrong. */
/* clang-format off */
#define rprof_user_load(word, address, fault)						\
	do {										\
		int failed_ = 0;							\
		asm volatile("1:	ldr %1, %2\n"					\
			     "2:\n"							\
			     _ASM_EXTABLE_UACCESS_ERR(1b, 2b, RPROF_OPERAND(%w0))	\
			     : "+r"(failed_), "=r"(word)				\
			     : "m"(RPROF_WORD_AT(address)));				\
		if (unlikely(failed_))							\
			goto fault;							\
	} while (0)

#define rprof_user_expect(address, value, otherwise)					\
	({										\
		asm goto("1:	ldr x16, %1\n"						\
			 "	cmp x16, %0\n"						\
			 "	b.ne %l2\n"						\
			 _ASM_EXTABLE_UACCESS(1b, (%l2))				\
			 : : "r"((u64)(value)), "m"(RPROF_WORD_AT(address))		\
			 : "x16", "cc" : otherwise);					\
	})

#define rprof_user_match(base, offset, value, found)					\
	({										\
		asm goto("1:	ldr x16, %1\n"						\
			 "	cmp x16, %0\n"						\
			 "	b.eq %l2\n"						\
			 "2:\n" _ASM_EXTABLE_UACCESS(1b, 2b)				\
			 : : "r"((u64)(value)), "m"(RPROF_WORD_AT((base) + (offset)))	\
			 : "x16", "cc" : found);					\
	})

/* All ones if it is not there. */
static __always_inline u64 rprof_user_word(u64 address)
{
	u64 word;

	asm volatile("1:	ldr %0, %1\n"
		     "2:\n"
		     ".subsection 1\n"
		     "3:	mov %0, #-1\n"
		     "	b 2b\n"
		     ".previous\n" _ASM_EXTABLE_UACCESS(1b, 3b)
		     : "=r"(word)
		     : "m"(RPROF_WORD_AT(address)));
	return word;
}

#define rprof_user_bits(address, mask) (rprof_user_word(address) & (mask))

#define rprof_user_expect_none(base, offset, bits, otherwise) \
	do {                                                  \
		if (rprof_user_bits((base) + (offset), bits)) \
			goto otherwise;                       \
	} while (0)

/* A word that is not there adds nothing. */
static __always_inline u64 rprof_user_add(u64 sum, u64 address)
{
	u64 word;

	asm volatile("1:	ldr %0, %1\n"
		     "2:\n" _ASM_EXTABLE_UACCESS_ERR_ZERO(1b, 2b, wzr, RPROF_OPERAND(%w0))
		     : "=r"(word)
		     : "m"(RPROF_WORD_AT(address)));
	return sum + word;
}
/* clang-format on */

/* The last bytes come from aligned words, which cannot reach into a page that they are not in. */
static inline bool rprof_user_copy(void *to, u64 address, size_t len)
{
	u64 word;

	rprof_user_access_resume();
	for (; len >= sizeof(word); len -= sizeof(word), address += sizeof(word)) {
		rprof_user_load(word, address, out);
		__builtin_memcpy(to, &word, sizeof(word));
		to += sizeof(word);
	}
	for (; len; len--, address++) {
		rprof_user_load(word, address & -sizeof(word), out);
		*(u8 *)to++ = word >> 8 * (address % sizeof(word));
	}
out:
	rprof_user_access_end();
	return !len;
}

#define RPROF_TTBR_BASE GENMASK_ULL(47, 1)

/* In a context switch, and in a call to the firmware, the page tables are not current's. */
static inline bool rprof_own_memory_is_mapped(void)
{
	u64 base = read_sysreg(ttbr0_el1);

#ifdef CONFIG_ARM64_SW_TTBR0_PAN
	if (system_uses_ttbr0_pan())
		base = READ_ONCE(current_thread_info()->ttbr0);
#endif
	return !current->mm ||
	       (base & RPROF_TTBR_BASE) == phys_to_ttbr(virt_to_phys(current->mm->pgd));
}

/*
 * For a page that is present. Some processors leave it to a fault to mark one as accessed, and a fork
 * starts with none marked.
 */
static inline bool rprof_pte_faults(pte_t pte)
{
	return pte_protnone(pte) || !pte_young(pte);
}

static inline bool rprof_pmd_faults(pmd_t pmd)
{
	return !pmd_valid(pmd) || !pmd_young(pmd);
}

/* Whether the probed code ran for the current task, and not for an interrupt on top of it. */
static inline bool rprof_kprobe_in_task(bool by_ftrace)
{
	return in_task();
}

#define RPROF_BREAKPOINT_LEN HW_BREAKPOINT_LEN_4

/* Those of userspace do not see privileged loads. */
static inline bool rprof_mute_watchpoints(void)
{
	return false;
}

static inline void rprof_unmute_watchpoints(void)
{
}

/* The arguments of a C function that is about to start, in the kernel or in userspace. */
static inline void rprof_call_args(const struct pt_regs *regs, u64 args[6])
{
	for (int i = 0; i < 6; i++)
		args[i] = regs->regs[i];
}

/* The same for the system call that the current task is in. */
static inline void rprof_syscall_args(u64 args[6])
{
	const struct pt_regs *regs = task_pt_regs(current);

	rprof_call_args(regs, args);
	args[0] = regs->orig_x0;
}

/* A function with this prefix gets a system call's arguments in a structure. */
#define RPROF_SYSCALL_PREFIX "__arm64_sys_"

/* The seventh, in userspace: its value, or else false and its address. */
static inline bool rprof_seventh_arg(const struct pt_regs *regs, u64 *arg)
{
	*arg = regs->regs[6];
	return true;
}

static inline struct rprof_registers rprof_registers_in(const struct pt_regs *regs)
{
	return (struct rprof_registers){ regs->pc, regs->sp, regs->regs[29], regs->regs[30] };
}

/* For a task that is in the kernel: whether a system call, and no fault or interrupt, took it there. */
static inline bool rprof_is_in_syscall(void)
{
	return in_syscall(task_pt_regs(current));
}

/* The longest function without a frame that is looked for. */
#define RPROF_MAX_KERNEL_LEAF 512

/* 0 if it cannot be read. */
static inline u32 rprof_kernel_insn(u64 address)
{
	u32 insn;

	return get_kernel_nofault(insn, (u32 *)address) ? 0 : insn;
}

/*
 * Whether the interrupted function's caller is still in the link register, and so in no frame record.
 * That holds at a kprobe, and where nothing has been pushed since the call that set the register.
 */
static inline bool rprof_is_kernel_leaf(u64 pc, u64 link)
{
	const u32 call = rprof_kernel_insn(link - AARCH64_INSN_SIZE);
	u64 at = link - AARCH64_INSN_SIZE + sign_extend64(call, 25) * AARCH64_INSN_SIZE;

	if (aarch64_insn_is_brk(rprof_kernel_insn(pc)))
		return true;
	if (!aarch64_insn_is_bl(call) || pc - at >= RPROF_MAX_KERNEL_LEAF)
		return false;
	/* stp x29, x30, at any place on the stack */
	while (at < pc && (rprof_kernel_insn(at) & 0xfe407fff) != 0xa8007bfd)
		at += AARCH64_INSN_SIZE;
	return at == pc;
}

/*
 * Stores the kernel stack at @regs, innermost first, and returns its depth. The only unwinder for
 * modules starts here, so the handler's own frames are dropped.
 */
static inline unsigned int rprof_kernel_stack(struct pt_regs *regs, u64 *addresses,
					      unsigned int max)
{
	const unsigned int count = stack_trace_save((unsigned long *)addresses, max, 0);
	const u64 link = rprof_unsign(regs->regs[30]);
	unsigned int at = 0, nr = 0;

	while (at < count && addresses[at++] != regs->pc)
		;
	addresses[nr++] = regs->pc;
	/* One byte back is inside the call, even where it ends its function. */
	if (nr < at && rprof_is_kernel_leaf(regs->pc, link))
		addresses[nr++] = link - 1;
	while (at < count)
		addresses[nr++] = addresses[at++] - 1;
	return nr;
}

#endif
