/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The differences between the supported kernels. No other file tests a version. */
#ifndef RPROF_BASE_COMPAT_H
#define RPROF_BASE_COMPAT_H

#include <linux/err.h>
#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <linux/uprobes.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0) || LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#error "rprof supports Linux 6.1 to 6.12; pass KDIR=DIR with the headers of such a kernel"
#endif

/* There a spinlock sleeps, and so cannot be taken in a tracepoint. */
#ifdef CONFIG_PREEMPT_RT
#error "rprof does not support PREEMPT_RT; pass KDIR=DIR with the headers of another kernel"
#endif

/*
 * Until 6.4 and 6.1.36, copy_from_user_nofault() into vmalloc memory takes vmap_area_lock, which the
 * interrupted code may hold, and does not check whose page tables it reads through.
 */
#define COMPAT_NOFAULT_COPY_IS_SAFE                         \
	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0) ||   \
	 (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 36) && \
	  LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)))

/* Where a task's breakpoints are. Needs the RCU read lock. */
static inline struct perf_event_context *compat_perf_context(struct task_struct *task)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
	return READ_ONCE(task->perf_event_ctxp[perf_sw_context]);
#else
	return READ_ONCE(task->perf_event_ctxp);
#endif
}

/* A registered uprobe, with what either kernel needs to remove it. */
struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *handle;
};

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)

#define COMPAT_UPROBE_FILTER_ARGS \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx ctx, struct mm_struct *mm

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

#else

#define COMPAT_UPROBE_FILTER_ARGS struct uprobe_consumer *consumer, struct mm_struct *mm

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

#endif
#endif
