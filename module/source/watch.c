// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A hardware watchpoint on one user address, in every thread of some processes. */
#include <linux/perf_event.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "sample.h"
#include "session.h"
#include "source/watch.h"

/* Threads that are made during one pass are found by the next. */
#define MAX_PASSES 4

struct root {
	struct perf_event *breakpoint;
	struct list_head node;
};

struct watchpoint {
	u64 address;
	u32 access;
	struct list_head watches; /* handlers read this under RCU */
	struct list_head roots; /* the breakpoints that were not inherited */
	struct list_head node;
};

static LIST_HEAD(watchpoints);
static unsigned int reserved; /* registers on every CPU */
/* Guards these two, and changes to the watchpoints. It nests inside a session's lock. */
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
	const struct watchpoint *point = breakpoint->overflow_handler_context;
	const struct list_head *first = READ_ONCE(point->watches.next);

	if (likely(first != &point->watches && READ_ONCE(first->next) == &point->watches))
		rprof_fire(&list_entry(first, struct rprof_watch, node)->source, regs);
	else
		fire_each(point, regs);
}

static void remove_root(struct root *root)
{
	unregister_hw_breakpoint(root->breakpoint);
	list_del(&root->node);
	kfree(root);
}

static void remove_roots(struct list_head *roots)
{
	struct root *root, *next;

	list_for_each_entry_safe(root, next, roots, node)
		remove_root(root);
}

/*
 * Returns how many debug registers @task uses, or -EEXIST if one is for @point.
 *
 * Threads with equal sets of inherited events swap them in a context switch, so an event does not
 * tell whose it is, and the kernel's own count by task can be too low. Hence the task's own list.
 */
static int registers_of(struct task_struct *task, const struct watchpoint *point)
{
	const struct perf_event_context *context;
	const struct perf_event *event;
	bool found = false;
	int used = 0;

	rcu_read_lock();
	context = compat_perf_context(task);
	if (context) {
		list_for_each_entry_rcu(event, &context->event_list, event_entry) {
			/* perf itself gives a task a breakpoint as one event for each CPU. */
			used += event->attr.type == PERF_TYPE_BREAKPOINT &&
				(event->cpu < 0 || event->cpu == task_cpu(task));
			found |= point && event->overflow_handler_context == point;
		}
	}
	rcu_read_unlock();
	return found ? -EEXIST : used;
}

int rprof_watch_reserve(unsigned int count)
{
	struct task_struct *process, *task;
	int most = 0, err = 0;

	mutex_lock(&watchpoints_lock);
	rcu_read_lock();
	for_each_process_thread(process, task)
		most = max(most, registers_of(task, NULL));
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

static int cover_thread(struct watchpoint *point, struct task_struct *task, struct list_head *added)
{
	const int used = registers_of(task, point);
	struct perf_event_attr attr;
	struct root *root;
	int err;

	if (used == -EEXIST)
		return 0;
	if (used + reserved >= RPROF_MAX_WATCHES)
		return -ENOSPC;
	root = kmalloc(sizeof(*root), GFP_KERNEL);
	if (!root)
		return -ENOMEM;

	hw_breakpoint_init(&attr);
	attr.bp_addr = point->address;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	attr.bp_type = point->access;
	attr.exclude_kernel = 1;
	attr.inherit = 1;
	attr.remove_on_exec = 1;
	root->breakpoint = register_user_hw_breakpoint(&attr, watchpoint_hit, point, task);
	err = PTR_ERR_OR_ZERO(root->breakpoint);
	if (err) {
		kfree(root);
		return err == -ESRCH ? 0 : err;
	}
	list_add(&root->node, added);
	return 0;
}

/* Takes a reference to each of up to @max threads, and returns their number. */
static size_t get_threads(struct task_struct *process, struct task_struct **threads, size_t max)
{
	struct task_struct *task;
	size_t count = 0;

	rcu_read_lock();
	for_each_thread(process, task)
		if (count < max)
			threads[count++] = get_task_struct(task);
	rcu_read_unlock();
	return count;
}

static int cover_threads(struct watchpoint *point, struct task_struct *process,
			 struct list_head *added)
{
	size_t i, count = get_nr_threads(process);
	struct task_struct **threads = kvmalloc_array(count, sizeof(*threads), GFP_KERNEL);
	int err = 0;

	if (!threads)
		return -ENOMEM;
	count = get_threads(process, threads, count);
	for (i = 0; i < count; i++) {
		if (!err)
			err = cover_thread(point, threads[i], added);
		put_task_struct(threads[i]);
	}
	kvfree(threads);
	return err;
}

static int cover_process(struct watchpoint *point, struct task_struct *process)
{
	const struct list_head *newest = NULL;
	LIST_HEAD(added);
	int pass, err = 0;

	for (pass = 0; pass < MAX_PASSES && !err && added.next != newest; pass++) {
		newest = added.next;
		err = cover_threads(point, process, &added);
	}
	if (err)
		remove_roots(&added);
	list_splice(&added, &point->roots);
	return err;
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
		INIT_LIST_HEAD(&point->watches);
		INIT_LIST_HEAD(&point->roots);
		list_add(&point->node, &watchpoints);
	}
	return point;
}

/* Inherited breakpoints go with their root. A handler has interrupts off, so removal waits for it. */
static void put_watchpoint(struct watchpoint *point)
{
	lockdep_assert_held(&watchpoints_lock);
	if (!list_empty(&point->watches))
		return;
	remove_roots(&point->roots);
	list_del(&point->node);
	kfree(point);
}

static int join(struct rprof_watch *watch, struct task_struct *process)
{
	const struct rprof_watch *other;
	int err = cover_process(watch->point, process);

	if (err)
		return err;
	list_for_each_entry(other, &watch->point->watches, node)
		if (other->source.session == watch->source.session &&
		    other->source.event == watch->source.event)
			return -EALREADY;
	/* Newest first, as with uprobes and kprobes; a fleet's renewal relies on that order. */
	list_add_rcu(&watch->node, &watch->point->watches);
	return 0;
}

static void leave(struct rprof_watch *watch)
{
	list_del_rcu(&watch->node);
	put_watchpoint(watch->point);
}

int rprof_watch_arm(struct rprof_source *source, struct genl_info *info, u32 access)
{
	struct rprof_watch *watch = to_watch(source);
	struct task_struct *process;
	int err = -ESRCH;
	u64 address;

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_ADDRESS))
		return -EINVAL;
	address = nla_get_u64(info->attrs[RPROF_ATTR_ADDRESS]);
	if (address >= TASK_SIZE_MAX)
		return -EFAULT;
	process = rprof_session_task(source->session, info);
	if (IS_ERR(process))
		return PTR_ERR(process);

	/* The entry is not dereferenced. */
	if (rprof_target_of(&source->session->targets, process)) {
		mutex_lock(&watchpoints_lock);
		watch->point = get_watchpoint(address, access);
		err = watch->point ? join(watch, process) : -ENOMEM;
		if (watch->point)
			put_watchpoint(watch->point);
		mutex_unlock(&watchpoints_lock);
	}
	put_task_struct(process);
	return err;
}

void rprof_watch_disarm(struct rprof_source *source)
{
	mutex_lock(&watchpoints_lock);
	leave(to_watch(source));
	mutex_unlock(&watchpoints_lock);
}

/* A root whose thread has exited or exec'd would go on holding the thread, and its register. */
bool rprof_watch_prune(struct rprof_source *source)
{
	struct rprof_watch *watch = to_watch(source);
	struct root *root, *next;
	bool spent;

	mutex_lock(&watchpoints_lock);
	list_for_each_entry_safe(root, next, &watch->point->roots, node)
		if (READ_ONCE(root->breakpoint->state) <= PERF_EVENT_STATE_EXIT &&
		    list_empty(&root->breakpoint->child_list))
			remove_root(root);

	/* Without a breakpoint there is no handler, so the source can be freed at once. */
	spent = list_empty(&watch->point->roots);
	if (spent)
		leave(watch);
	mutex_unlock(&watchpoints_lock);
	return spent;
}
