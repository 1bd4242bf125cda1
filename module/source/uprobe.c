// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A uprobe on the entry of a function, with breakpoints in targets alone. */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compat.h"
#include "sample.h"
#include "session.h"
#include "source/source.h"

struct uprobe_source {
	struct rprof_source source;
	struct compat_uprobe probe;
	struct file *file; /* keeps the inode and its mount */
};

static struct uprobe_source *to_uprobe(const struct rprof_source *source)
{
	return container_of(source, struct uprobe_source, source);
}

static struct rprof_source *to_source(struct uprobe_consumer *consumer)
{
	return &container_of(consumer, struct uprobe_source, probe.consumer)->source;
}

static bool wants_breakpoint(struct rprof_session *session, const struct mm_struct *mm)
{
	/* An exec maps the program before its tracepoint tells the table of the new mm. */
	if (mm == current->mm && current->in_execve)
		return session->all || rprof_target_of(&session->targets, current);
	return rprof_targets_use(&session->targets, mm);
}

static bool uprobe_filter(COMPAT_UPROBE_FILTER_ARGS)
{
	return wants_breakpoint(to_source(consumer)->session, mm);
}

/* The filter decides only where breakpoints go. Any consumer's breakpoint calls every handler. */
static int uprobe_hit(struct uprobe_consumer *consumer, struct pt_regs *regs)
{
	const struct rprof_source *source = to_source(consumer);

	if (rprof_sample(source, regs, false) != RPROF_NO_TARGET ||
	    wants_breakpoint(source->session, current->mm))
		return 0;
	return UPROBE_HANDLER_REMOVE;
}

/*
 * The file comes from a mapping, not from a descriptor: on overlayfs only the mapping leads to the
 * inode whose pages the process runs, before and after a copy-up.
 */
static int find_file(struct uprobe_source *uprobe, struct task_struct *task, unsigned long address)
{
	struct mm_struct *mm = get_task_mm(task);
	const struct vm_area_struct *vma;
	int err;

	if (!mm)
		return -ESRCH;

	err = mmap_read_lock_killable(mm);
	if (err)
		goto out;
	vma = vma_lookup(mm, address);
	if (vma && vma->vm_file) {
		uprobe->file = get_file(vma->vm_file);
		uprobe->probe.inode = file_inode(uprobe->file);
		uprobe->probe.offset =
			((loff_t)vma->vm_pgoff << PAGE_SHIFT) + address - vma->vm_start;
	} else {
		err = -EFAULT;
	}
	mmap_read_unlock(mm);
out:
	mmput(mm);
	return err;
}

static bool is_armed(const struct uprobe_source *uprobe)
{
	const struct rprof_source *other;

	list_for_each_entry(other, &uprobe->source.session->sources, node)
		if (other->ops == &rprof_uprobe_ops && other->event == uprobe->source.event &&
		    to_uprobe(other)->probe.inode == uprobe->probe.inode &&
		    to_uprobe(other)->probe.offset == uprobe->probe.offset)
			return true;
	return false;
}

static int uprobe_arm(struct rprof_source *source, struct genl_info *info)
{
	struct uprobe_source *uprobe = to_uprobe(source);
	struct task_struct *task;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_ADDRESS))
		return -EINVAL;
	task = rprof_session_task(source->session, info);
	if (IS_ERR(task))
		return PTR_ERR(task);
	err = find_file(uprobe, task, nla_get_u64(info->attrs[RPROF_ATTR_ADDRESS]));
	put_task_struct(task);
	if (err)
		return err;

	uprobe->probe.consumer.handler = uprobe_hit;
	uprobe->probe.consumer.filter = uprobe_filter;
	err = is_armed(uprobe) ? -EALREADY : compat_uprobe_register(&uprobe->probe);
	if (err)
		fput(uprobe->file);
	return err;
}

static void uprobe_disarm(struct rprof_source *source)
{
	compat_uprobe_unregister(&to_uprobe(source)->probe);
}

static void uprobe_release(struct rprof_source *source)
{
	fput(to_uprobe(source)->file);
}

const struct rprof_source_ops rprof_uprobe_ops = {
	.size = sizeof(struct uprobe_source),
	.arm = uprobe_arm,
	.disarm = uprobe_disarm,
	.sync = compat_uprobe_sync,
	.release = uprobe_release,
};
