// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps a session's targets in step with fork, exec and exit, none of which ever waits for it. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>

#include "base/hook.h"
#include "follow.h"
#include "hit/sampler.h"

static struct rprof_target new_target(const struct rprof_sampler *sampler, struct task_struct *task)
{
	return (struct rprof_target){
		.mm = READ_ONCE(task->mm),
		.state = RPROF_TARGET_PENDING,
		.pid = task_tgid_nr_ns(task, sampler->pid_ns),
		.born_ns = task->start_time,
	};
}

/* The hooks run for every process on the machine, so they look before they lock. */
static bool is_target(struct rprof_sampler *sampler, const struct task_struct *task)
{
	/* The entry is not dereferenced. */
	return rprof_target_of(&sampler->targets, task);
}

static void set_or_drop(struct rprof_sampler *sampler, const struct task_struct *task,
			const struct rprof_target *target)
{
	if (rprof_target_set(&sampler->targets, task, target)) {
		rprof_target_remove(&sampler->targets, task);
		sampler->targets.unfollowed++;
	} else if (target->state == RPROF_TARGET_PENDING) {
		rprof_sampler_ring(sampler);
	}
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct rprof_sampler *sampler = data;
	const struct rprof_target *from;

	if (child->tgid == parent->tgid || !is_target(sampler, parent))
		return;

	xa_lock(&sampler->targets.table);
	from = rprof_target_of(&sampler->targets, parent);
	/* When every exec is followed, the children of other programs need not be. */
	if (from && !(sampler->all && from->state == RPROF_TARGET_IGNORED)) {
		struct rprof_target target = new_target(sampler, child);

		target.state = from->state;
		target.shared = from->shared;
		target.map = from->map;
		/* The child has its parent's breakpoint. */
		if (READ_ONCE(from->parking) == RPROF_PARKING_PROBED)
			target.parking = RPROF_PARKING_PROBED;
		set_or_drop(sampler, child, &target);
	}
	xa_unlock(&sampler->targets.table);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct rprof_sampler *sampler = data;
	struct rprof_target target;

	/* Either this sees the new target, or rprof_follow() sees the new mm after its barrier. */
	smp_mb();
	if (!sampler->all && !is_target(sampler, task))
		return;

	/* A process outside the collector's pid namespace is none of its business. */
	target = new_target(sampler, task);
	if (!target.pid)
		return;
	target.born_ns = ktime_get_ns();

	xa_lock(&sampler->targets.table);
	set_or_drop(sampler, task, &target);
	xa_unlock(&sampler->targets.table);
}

static void on_exit(void *data, COMPAT_EXIT_ARGS)
{
	struct rprof_sampler *sampler = data;

	if (atomic_read(&task->signal->live) || !is_target(sampler, task))
		return;

	xa_lock(&sampler->targets.table);
	rprof_target_remove(&sampler->targets, task);
	if (!sampler->targets.count && !sampler->all)
		rprof_sampler_ring(sampler);
	xa_unlock(&sampler->targets.table);
}

static int follow_locked(struct rprof_sampler *sampler, struct task_struct *task)
{
	struct rprof_target target = new_target(sampler, task);
	int err;

	if (is_target(sampler, task))
		return 0;
	err = rprof_target_set(&sampler->targets, task, &target);
	if (err)
		return err;

	/*
	 * An exec or exit that passed its hook before the entry was there shows now. Pairs with the
	 * barrier in on_exec(), and with the decrement of signal->live in do_exit().
	 */
	smp_mb();
	target = new_target(sampler, task);
	if (!target.mm || task->flags & PF_KTHREAD || !atomic_read(&task->signal->live))
		err = -ESRCH;
	else
		err = rprof_target_set(&sampler->targets, task, &target);
	if (err)
		rprof_target_remove(&sampler->targets, task);
	return err;
}

int rprof_follow(struct rprof_sampler *sampler, struct task_struct *task)
{
	int err;

	xa_lock(&sampler->targets.table);
	err = follow_locked(sampler, task);
	xa_unlock(&sampler->targets.table);
	return err;
}

/* Exit is hooked first, so that no target can outlive its process. */
static const struct rprof_hook hooks[] = {
	{ RPROF_HOOK(sched_process_exit, on_exit) },
	{ RPROF_HOOK(sched_process_fork, on_fork) },
	{ RPROF_HOOK(sched_process_exec, on_exec) },
};

int rprof_follow_start(struct rprof_sampler *sampler)
{
	return rprof_hooks_add(hooks, ARRAY_SIZE(hooks), sampler);
}

void rprof_follow_stop(struct rprof_sampler *sampler)
{
	rprof_hooks_remove(hooks, ARRAY_SIZE(hooks), sampler);
}
