/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The differences between kernels, as features.sh found them. No other file tests for one.
 *
 * The module is written for the newest interfaces, and an older kernel gets them from here.
 */
#ifndef RPROF_BASE_COMPAT_H
#define RPROF_BASE_COMPAT_H

#include <linux/err.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>

#include "rprof.features.h"

#if !HAVE_GET_KRETPROBE
#define get_kretprobe(call) ((call)->rp)
#endif

#if !HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#ifndef INIT_CSD
#define INIT_CSD(csd, function, data) \
	(*(csd) = (call_single_data_t){ .func = (function), .info = (data) })
#endif

#if !HAVE_VMA_LOOKUP
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	return find_vma_intersection(mm, address, address + 1);
}
#endif

#if !HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Entries of the page tables that are not present. Stable kernels have some of the new names. */
#if HAVE_SWAP_ENTRIES
#include <linux/swap.h>
#include <linux/swapops.h>

#define compat_leaf_of_pte pte_to_swp_entry
#define compat_leaf_of_pmd pmd_to_swp_entry
#define compat_leaf_migrates is_migration_entry
#if HAVE_SWP_OFFSET_PFN
#define compat_leaf_pfn swp_offset_pfn
#else
#define compat_leaf_pfn swp_offset
#endif
#else
#include <linux/leafops.h>

#define compat_leaf_of_pte softleaf_from_pte
#define compat_leaf_of_pmd softleaf_from_pmd
#define compat_leaf_migrates softleaf_is_migration
#define compat_leaf_pfn softleaf_to_pfn
#endif

/* The arguments of tracepoints, which hook.h checks. */
#if HAVE_SWITCH_PREV_STATE
#define COMPAT_SWITCH_ARGS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#define COMPAT_PREV_IS_RUNNING (prev_state == TASK_RUNNING)
#else
#define COMPAT_SWITCH_ARGS bool preempt, struct task_struct *prev, struct task_struct *next
#ifdef task_is_running
#define COMPAT_PREV_IS_RUNNING task_is_running(prev)
#else
#define COMPAT_PREV_IS_RUNNING (READ_ONCE(prev->state) == TASK_RUNNING)
#endif
#endif

#if HAVE_EXIT_GROUP_DEAD
#define COMPAT_EXIT_ARGS struct task_struct *task, bool group_dead
#else
#define COMPAT_EXIT_ARGS struct task_struct *task
#endif

/* Where a task's breakpoints are. Needs the RCU read lock. */
static inline struct perf_event_context *compat_perf_context(struct task_struct *task)
{
#if HAVE_PERF_CONTEXT_ARRAY
	return READ_ONCE(task->perf_event_ctxp[perf_sw_context]);
#else
	return READ_ONCE(task->perf_event_ctxp);
#endif
}

/* Where the kernel cannot drop a breakpoint at an exec, watch.c does so afterwards. */
#define COMPAT_BREAKPOINTS_SURVIVE_EXEC (!HAVE_REMOVE_ON_EXEC)
#if HAVE_REMOVE_ON_EXEC
#define compat_remove_on_exec(attr) ((attr)->remove_on_exec = 1)
#else
#define compat_remove_on_exec(attr) ((void)(attr))
#endif

#if HAVE_UPROBE_HANDLER_DATA
#define COMPAT_UPROBE_HANDLER_ARGS struct uprobe_consumer *consumer, struct pt_regs *regs, u64 *data
#else
#define COMPAT_UPROBE_HANDLER_ARGS struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#if HAVE_UPROBE_FILTER_CTX
#define COMPAT_UPROBE_FILTER_ARGS \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx ctx, struct mm_struct *mm
#else
#define COMPAT_UPROBE_FILTER_ARGS struct uprobe_consumer *consumer, struct mm_struct *mm
#endif

/* A registered uprobe, with what any kernel needs to remove it. */
struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *handle;
};

#if HAVE_UPROBE_NOSYNC

static inline int compat_uprobe_register(struct compat_uprobe *probe)
{
	probe->handle = uprobe_register(probe->inode, probe->offset, 0, &probe->consumer);
	return PTR_ERR_OR_ZERO(probe->handle);
}

static inline void compat_uprobe_unregister(struct compat_uprobe *probe)
{
	uprobe_unregister_nosync(probe->handle, &probe->consumer);
}

static inline void compat_uprobe_sync(void)
{
	uprobe_unregister_sync();
}

#else

static inline int compat_uprobe_register(struct compat_uprobe *probe)
{
	return uprobe_register(probe->inode, probe->offset, &probe->consumer);
}

static inline void compat_uprobe_unregister(struct compat_uprobe *probe)
{
	uprobe_unregister(probe->inode, probe->offset, &probe->consumer);
}

static inline void compat_uprobe_sync(void)
{
}

#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif
