// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A uprobe at one instruction, with breakpoints in targets alone. */
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "source/uprobe.h"

/* A thread needs its slot for a few instructions. Two that share one then count a call twice. */
#define FORWARD_BITS 8

static unsigned long forwards[1 << FORWARD_BITS];

static struct rprof_uprobe *to_uprobe(const struct rprof_source *source)
{
	return container_of(source, struct rprof_uprobe, source);
}

static struct rprof_source *to_source(struct uprobe_consumer *consumer)
{
	return &container_of(consumer, struct rprof_uprobe, probe.consumer)->source;
}

static bool wants_breakpoint(const struct rprof_source *source, const struct mm_struct *mm)
{
	struct rprof_sampler *sampler = source->sampler;

	if (source->ops->is_for)
		return source->ops->is_for(source, mm);
	/* An exec maps the program before its tracepoint tells the table of the new mm. */
	if (mm == current->mm && current->in_execve)
		return sampler->all || rprof_target_of(&sampler->targets, current);
	return rprof_targets_use(&sampler->targets, mm);
}

static bool uprobe_filter(COMPAT_UPROBE_FILTER_ARGS)
{
	return wants_breakpoint(to_source(consumer), mm);
}

/* The filter decides only where breakpoints go. Any consumer's breakpoint calls every handler. */
static int uprobe_hit(COMPAT_UPROBE_HANDLER_ARGS)
{
	const struct rprof_source *source = to_source(consumer);

	if ((source->ops->trap ?: rprof_fire)(source, regs) ||
	    wants_breakpoint(source, current->mm))
		return 0;
	return UPROBE_HANDLER_REMOVE;
}

/*
 * The file comes from a mapping, not from a descriptor: on overlayfs only the mapping leads to the
 * inode whose pages the process runs, before and after a copy-up.
 */
static int find_file(struct rprof_uprobe *uprobe, struct task_struct *task, unsigned long address)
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

struct patch {
	struct work_struct work;
	struct compat_uprobe *probe;
	bool insert;
	int err;
};

static void patch_work(struct work_struct *work)
{
	struct patch *patch = container_of(work, struct patch, work);

	if (patch->insert)
		patch->err = compat_uprobe_register(patch->probe);
	else
		compat_uprobe_unregister(patch->probe);
}

/*
 * get_user_pages() fails for a task that is being killed, and the uprobe core then leaves its
 * breakpoints in the targets for good. Nobody can kill a worker.
 */
static int patch_targets(struct compat_uprobe *probe, bool insert)
{
	struct patch patch = { .probe = probe, .insert = insert };

	INIT_WORK_ONSTACK(&patch.work, patch_work);
	queue_work(system_dfl_wq, &patch.work);
	flush_work(&patch.work);
	destroy_work_on_stack(&patch.work);
	return patch.err;
}

/* Whether the event has a probe with @role in the same file: with @here, at the same place. */
static bool has_sibling(const struct rprof_uprobe *uprobe, const struct rprof_request *request,
			enum rprof_role role, bool here)
{
	const struct rprof_source *other;

	list_for_each_entry(other, request->siblings, node)
		if (other->ops == uprobe->source.ops && other->event == uprobe->source.event &&
		    to_uprobe(other)->role == role &&
		    to_uprobe(other)->probe.inode == uprobe->probe.inode &&
		    (!here || to_uprobe(other)->probe.offset == uprobe->probe.offset))
			return true;
	return false;
}

static int ignore_hit(COMPAT_UPROBE_HANDLER_ARGS)
{
	return 0;
}

/*
 * Only a new consumer makes the kernel look at each process again. The breakpoints that it gets
 * stay when it goes, since its sibling wants them too.
 */
static int spread(struct rprof_uprobe *uprobe)
{
	int err;

	uprobe->probe.consumer.handler = ignore_hit;
	err = patch_targets(&uprobe->probe, true);
	if (err)
		return err;
	patch_targets(&uprobe->probe, false);
	compat_uprobe_sync();
	return -EALREADY;
}

int rprof_uprobe_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct rprof_uprobe *uprobe = to_uprobe(source);
	int err;

	err = find_file(uprobe, request->process, request->address);
	if (err)
		return err;

	uprobe->role = request->role;
	if (uprobe->role == RPROF_ROLE_POINT || uprobe->role == RPROF_ROLE_BEGIN)
		uprobe->versioned = has_sibling(uprobe, request, RPROF_ROLE_FORWARD, false);
	uprobe->probe.consumer.handler = uprobe_hit;
	uprobe->probe.consumer.filter = uprobe_filter;
	if (has_sibling(uprobe, request, uprobe->role, true))
		err = request->spread ? spread(uprobe) : -EALREADY;
	else
		err = patch_targets(&uprobe->probe, true);
	if (err)
		fput(uprobe->file);
	return err;
}

void rprof_uprobe_disarm(struct rprof_source *source)
{
	patch_targets(&to_uprobe(source)->probe, false);
}

void rprof_uprobe_release(struct rprof_source *source)
{
	fput(to_uprobe(source)->file);
}

/*
 * What is the same at a user function's first instruction and at its return instruction, and
 * differs for any other call under way: the return address, and the stack pointer.
 */
static u64 call_key(const struct pt_regs *regs)
{
	const struct rprof_registers now = rprof_registers_in(regs);
	u64 caller = rprof_unsign(now.link);

	if (RPROF_CALL_PUSHES && !rprof_copy_plain(&caller, now.sp, sizeof(caller)))
		rprof_copy_veiled(NULL, &caller, now.sp, sizeof(caller));
	return now.sp ^ rol64(caller, 40);
}

static void note_forward(const struct rprof_hit *hit)
{
	const unsigned long who = rprof_hit_thread(hit);

	WRITE_ONCE(forwards[hash_long(who, FORWARD_BITS)], who ^ user_stack_pointer(hit->regs));
}

/* Whether the thread comes straight from a jump or a call that note_forward() saw. */
static bool take_forward(const struct rprof_hit *hit)
{
	const unsigned long who = rprof_hit_thread(hit), sp = user_stack_pointer(hit->regs);
	unsigned long *slot = &forwards[hash_long(who, FORWARD_BITS)];
	const unsigned long from = READ_ONCE(*slot) ^ who;

	if (from != sp && from != sp + RPROF_CALL_PUSHES)
		return false;
	WRITE_ONCE(*slot, 0);
	return true;
}

void rprof_uprobe_note(struct rprof_hit *hit, bool is_call)
{
	const struct rprof_source *source = hit->source;

	if (hit->role != RPROF_ROLE_POINT) {
		hit->key = call_key(hit->regs);
		hit->sequence = atomic_read(&source->sampler->gaps[source->event]);
	}
	/* An unwanted call is marked, lest its return end an earlier one that never returned. */
	if (!(is_call && rprof_sample(hit)) && hit->role != RPROF_ROLE_POINT)
		rprof_mark_time(hit);
}

static void sample_call(struct rprof_hit *hit)
{
	u64 args[RPROF_NR_ARGS];

	rprof_call_args(hit->regs, args);
	hit->context.args = args;
	rprof_uprobe_note(hit, hit->role != RPROF_ROLE_END);
}

static void call_hit(struct rprof_hit *hit)
{
	const struct rprof_uprobe *uprobe = to_uprobe(hit->source);

	hit->role = uprobe->role;
	if (unlikely(hit->role == RPROF_ROLE_FORWARD)) {
		note_forward(hit);
	} else if (unlikely(hit->role == RPROF_ROLE_KEEP)) {
		take_forward(hit);
	} else if (unlikely(hit->role == RPROF_ROLE_LOAD)) {
		rprof_mark_time(hit);
		rprof_sampler_ring(hit->source->sampler);
	} else if (likely(!uprobe->versioned) || !take_forward(hit)) {
		sample_call(hit);
	}
}

const struct rprof_source_ops rprof_uprobe_ops = {
	.size = sizeof(struct rprof_uprobe),
	RPROF_UPROBE_OPS,
	.hit = call_hit,
};
