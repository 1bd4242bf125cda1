// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A hardware watchpoint on one user address, in every thread of some processes. */
#include <linux/perf_event.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/hook.h"
#include "source/watch.h"
#include "source/watchpoint.h"

/* Most programs that a target runs have ended after this long, and their breakpoints with them. */
#define SHED_DELAY HZ

static LIST_HEAD(watchpoints);
static unsigned int reserved; /* registers on every CPU */
static int execed; /* a thread with breakpoints has, since all such were last shed */
/* Guards the first two, and changes to the watchpoints. It nests inside a session's lock. */
static DEFINE_MUTEX(watchpoints_lock);

static struct rprof_watch *to_watch(const struct rprof_source *source)
{
	return container_of(source, struct rprof_watch, source);
}

static noinline void fire_each(const struct watchpoint *point, struct pt_regs *regs)
{
	const struct rprof_watch *watch;

	list_for_each_entry_rcu(watch, &point->watches, node, irqs_disabled())
		rprof_fire(&watch->source, regs);
}

/* Interrupts are off, which RCU counts as a read-side section. Mostly there is one watch. */
static void watchpoint_hit(struct perf_event *breakpoint, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	const struct watchpoint_root *root = breakpoint->overflow_handler_context;
	const struct watchpoint *point = root->point;
	const struct list_head *first = READ_ONCE(point->watches.next);

	if (rprof_has_outlived(current, root))
		return;
	if (unlikely(READ_ONCE(point->doubled)) && rprof_watchpoint_is_echo(breakpoint))
		return;
	if (likely(first != &point->watches && READ_ONCE(first->next) == &point->watches))
		rprof_fire(&list_entry(first, struct rprof_watch, node)->source, regs);
	else
		fire_each(point, regs);
}

static bool is_watched(const struct watchpoint *point, struct task_struct *task)
{
	const struct rprof_watch *watch;

	list_for_each_entry(watch, &point->watches, node) {
		const struct rprof_target *target =
			rprof_target_of(&watch->source.sampler->targets, task);

		if (target && (!watch->is_for || watch->is_for(watch, target)))
			return true;
	}
	return false;
}

static void trim(struct watchpoint *point)
{
	const struct rprof_watch *watch;

	if (rprof_watchpoint_trim(point, RPROF_MAX_WATCHES - reserved, is_watched))
		return;
	list_for_each_entry(watch, &point->watches, node)
		set_bit(watch->source.event, &watch->source.sampler->lapsed);
}

/*
 * Takes breakpoints from the threads that have kept them through an exec. Their relatives need a
 * spare register to miss no hit meanwhile, so without one this waits until registers are @needed.
 */
static void shed(bool needed)
{
	const unsigned int limit = RPROF_MAX_WATCHES - reserved;
	struct watchpoint *point;

	lockdep_assert_held(&watchpoints_lock);
	if (!COMPAT_BREAKPOINTS_SURVIVE_EXEC || list_empty(&watchpoints))
		return;
	if (needed && !xchg(&execed, false))
		return;
	rprof_watchpoints_find_outlived(watchpoint_hit, needed ? UINT_MAX : limit);
	list_for_each_entry(point, &watchpoints, node) {
		if (point->outlived)
			trim(point);
		point->outlived = false;
	}
}

static void shed_later(struct work_struct *work)
{
	mutex_lock(&watchpoints_lock);
	shed(false);
	mutex_unlock(&watchpoints_lock);
}

static DECLARE_DELAYED_WORK(shedder, shed_later);

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *bprm)
{
	if (!rprof_registers_of(task))
		return;
	WRITE_ONCE(execed, true);
	queue_delayed_work(system_dfl_wq, &shedder, SHED_DELAY);
}

static const struct rprof_hook exec_hook = { RPROF_HOOK(sched_process_exec, on_exec) };

int __init rprof_watches_init(void)
{
	return COMPAT_BREAKPOINTS_SURVIVE_EXEC ? rprof_hooks_add(&exec_hook, 1, NULL) : 0;
}

void rprof_watches_exit(void)
{
	if (COMPAT_BREAKPOINTS_SURVIVE_EXEC) {
		rprof_hooks_remove(&exec_hook, 1, NULL);
		cancel_delayed_work_sync(&shedder);
	}
}

int rprof_watch_reserve(unsigned int count)
{
	struct task_struct *process, *task;
	unsigned int most = 0;
	int err = 0;

	if (!RPROF_HAS_WATCHPOINTS)
		return -EOPNOTSUPP;
	mutex_lock(&watchpoints_lock);
	shed(true);
	rcu_read_lock();
	for_each_process_thread(process, task)
		most = max(most, rprof_registers_of(task));
	rcu_read_unlock();
	if (most + reserved + count > RPROF_MAX_WATCHES)
		err = -ENOSPC;
	else
		reserved += count;
	mutex_unlock(&watchpoints_lock);
	return err;
}

void rprof_watch_unreserve(unsigned int count)
{
	mutex_lock(&watchpoints_lock);
	reserved -= count;
	mutex_unlock(&watchpoints_lock);
}

static struct watchpoint *get_watchpoint(u64 address, u32 access)
{
	struct watchpoint *point;

	list_for_each_entry(point, &watchpoints, node)
		if (point->address == address && point->access == access)
			return point;

	point = kzalloc(sizeof(*point), GFP_KERNEL);
	if (point) {
		point->address = address;
		point->access = access;
		point->handler = watchpoint_hit;
		INIT_LIST_HEAD(&point->watches);
		INIT_LIST_HEAD(&point->roots);
		list_add(&point->node, &watchpoints);
	}
	return point;
}

static void put_watchpoint(struct watchpoint *point)
{
	lockdep_assert_held(&watchpoints_lock);
	if (!list_empty(&point->watches))
		return;
	rprof_watchpoint_clear(point);
	list_del(&point->node);
	kfree(point);
}

/* A method is still watched, in part, without those in its compiled code. So they give way. */
static bool evict_from(struct task_struct *process)
{
	const struct rprof_watch *watch;
	struct watchpoint *point;

	list_for_each_entry(point, &watchpoints, node) {
		if (point->access != HW_BREAKPOINT_X || !rprof_watchpoint_is_in(point, process))
			continue;
		rprof_watchpoint_clear(point);
		list_for_each_entry(watch, &point->watches, node)
			set_bit(watch->source.event, &watch->source.sampler->evicted);
		return true;
	}
	return false;
}

static int join(struct rprof_watch *watch, struct task_struct *process, const struct mm_struct *mm)
{
	const struct rprof_watch *other;
	int err;

	do
		err = rprof_watchpoint_cover(watch->point, process, mm,
					     RPROF_MAX_WATCHES - reserved);
	while (err == -ENOSPC && watch->point->access != HW_BREAKPOINT_X && evict_from(process));
	if (err)
		return err;
	list_for_each_entry(other, &watch->point->watches, node)
		if (other->source.sampler == watch->source.sampler &&
		    other->source.event == watch->source.event)
			return -EALREADY;
	/* Newest first, as with uprobes and kprobes; a fleet's renewal relies on that order. */
	list_add_rcu(&watch->node, &watch->point->watches);
	return 0;
}

static void leave(struct rprof_watch *watch)
{
	list_del_rcu(&watch->node);
	if (!list_empty(&watch->point->watches))
		trim(watch->point);
	put_watchpoint(watch->point);
}

int rprof_watch_arm(struct rprof_source *source, struct rprof_request *request, u32 access)
{
	struct rprof_watch *watch = to_watch(source);
	const struct rprof_target *target;
	const struct mm_struct *mm;
	int err;

	if (!RPROF_HAS_WATCHPOINTS)
		return -EOPNOTSUPP;
	if (request->address >= TASK_SIZE_MAX)
		return -EFAULT;

	/* If it is not attached, it has exec'd since the address was found. */
	rcu_read_lock();
	target = rprof_target_of(&source->sampler->targets, request->process);
	mm = target && target->shared ? target->mm : NULL;
	rcu_read_unlock();
	if (!mm)
		return -ESRCH;

	mutex_lock(&watchpoints_lock);
	shed(true);
	watch->point = get_watchpoint(request->address, access);
	err = watch->point ? join(watch, request->process, mm) : -ENOMEM;
	if (watch->point)
		put_watchpoint(watch->point);
	mutex_unlock(&watchpoints_lock);
	return err;
}

void rprof_watch_disarm(struct rprof_source *source)
{
	mutex_lock(&watchpoints_lock);
	leave(to_watch(source));
	mutex_unlock(&watchpoints_lock);
}

void rprof_watch_review(struct rprof_source *source, struct task_struct *process)
{
	struct watchpoint *point = to_watch(source)->point;
	bool unwanted;

	mutex_lock(&watchpoints_lock);
	rcu_read_lock();
	unwanted = rprof_watchpoint_is_in(point, process) && !is_watched(point, process);
	rcu_read_unlock();
	if (unwanted)
		trim(point);
	mutex_unlock(&watchpoints_lock);
}

bool rprof_watch_prune(struct rprof_source *source)
{
	struct rprof_watch *watch = to_watch(source);
	bool spent;

	mutex_lock(&watchpoints_lock);
	rprof_watchpoint_prune(watch->point);

	/* Without a breakpoint there is no handler, so the source can be freed at once. */
	spent = list_empty(&watch->point->roots);
	if (spent)
		leave(watch);
	mutex_unlock(&watchpoints_lock);
	return spent;
}
