// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts the breakpoints for one address into threads, and takes them out. */
#include <linux/perf_event.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/arch.h"
#include "source/watchpoint.h"

/* Threads that are made during one pass are found by the next. */
#define MAX_PASSES 4

/*
 * Threads with equal sets of inherited events swap them in a context switch, so an event does not
 * tell whose it is, and the kernel's own count by task can be too low. Hence the task's own list.
 */
static const struct list_head *events_of(struct task_struct *task)
{
	static LIST_HEAD(none);
	const struct perf_event_context *context = compat_perf_context(task);

	return context ? &context->event_list : &none;
}

/* NULL if @event is not for @point. */
static struct watchpoint_root *root_of(const struct perf_event *event,
				       const struct watchpoint *point)
{
	struct watchpoint_root *root = event->overflow_handler_context;

	return event->overflow_handler == point->handler && root->point == point ? root : NULL;
}

unsigned int rprof_registers_of(struct task_struct *task)
{
	const struct list_head *events;
	const struct perf_event *event;
	unsigned int used = 0;

	rcu_read_lock();
	events = events_of(task);
	/* perf itself gives a task a breakpoint as one event for each CPU. */
	list_for_each_entry_rcu(event, events, event_entry)
		used += event->attr.type == PERF_TYPE_BREAKPOINT &&
			(event->cpu < 0 || event->cpu == task_cpu(task));
	rcu_read_unlock();
	return used;
}

/* The root of @task's breakpoint for @point, or NULL. Of two, it is the one that stays. */
static struct watchpoint_root *root_in(struct task_struct *task, const struct watchpoint *point)
{
	struct watchpoint_root *root, *found = NULL;
	const struct list_head *events;
	const struct perf_event *event;

	rcu_read_lock();
	events = events_of(task);
	list_for_each_entry_rcu(event, events, event_entry) {
		root = root_of(event, point);
		if (root && (!found || found->retiring))
			found = root;
	}
	rcu_read_unlock();
	return found;
}

bool rprof_watchpoint_is_in(const struct watchpoint *point, struct task_struct *task)
{
	return root_in(task, point);
}

void rprof_watchpoints_find_outlived(perf_overflow_handler_t handler, unsigned int limit)
{
	struct task_struct *process, *task;
	const struct perf_event *event;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		const struct list_head *events = events_of(task);

		list_for_each_entry_rcu(event, events, event_entry) {
			const struct watchpoint_root *root = event->overflow_handler_context;

			if (event->overflow_handler == handler && rprof_has_outlived(task, root) &&
			    rprof_registers_of(task) < limit)
				root->point->outlived = true;
		}
	}
	rcu_read_unlock();
}

bool rprof_watchpoint_is_echo(const struct perf_event *breakpoint)
{
	const struct watchpoint_root *own = breakpoint->overflow_handler_context;
	const struct perf_event *event;

	list_for_each_entry_rcu(event, &breakpoint->ctx->event_list, event_entry, irqs_disabled())
		if (root_of(event, own->point) && event->id < breakpoint->id &&
		    event->state == PERF_EVENT_STATE_ACTIVE)
			return true;
	return false;
}

/* Inherited breakpoints go with their root. */
static void remove_root(struct watchpoint_root *root)
{
	unregister_hw_breakpoint(root->breakpoint);
	list_del(&root->node);
	kfree(root);
}

static void remove_roots(struct list_head *roots, bool only_retiring)
{
	struct watchpoint_root *root, *next;

	list_for_each_entry_safe(root, next, roots, node)
		if (root->retiring || !only_retiring)
			remove_root(root);
}

static int cover_thread(struct watchpoint *point, struct task_struct *task, unsigned int limit,
			struct list_head *added)
{
	struct watchpoint_root *root = root_in(task, point);
	struct perf_event_attr attr;
	int err;

	if (root && !root->retiring)
		return 0;
	if (rprof_registers_of(task) >= limit)
		return -ENOSPC;
	root = kzalloc(sizeof(*root), GFP_KERNEL);
	if (!root)
		return -ENOMEM;

	hw_breakpoint_init(&attr);
	attr.bp_addr = point->address;
	attr.bp_len = point->access == HW_BREAKPOINT_X ? RPROF_BREAKPOINT_LEN : HW_BREAKPOINT_LEN_1;
	attr.bp_type = point->access;
	attr.exclude_kernel = 1;
	attr.inherit = 1;
	compat_remove_on_exec(&attr);
	root->point = point;
	root->exec_id = READ_ONCE(task->self_exec_id);
	root->breakpoint = register_user_hw_breakpoint(&attr, point->handler, root, task);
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

/* An exec changes the mm first, and then removes the breakpoints. One that came later would stay. */
static bool has_left(const struct task_struct *task, const struct mm_struct *mm)
{
	const struct mm_struct *now = READ_ONCE(task->mm);

	return now && now != mm;
}

static int cover_threads(struct watchpoint *point, struct task_struct *process,
			 const struct mm_struct *mm, unsigned int limit, struct list_head *added)
{
	size_t i, count = get_nr_threads(process);
	struct task_struct **threads = kvmalloc_array(count, sizeof(*threads), GFP_KERNEL);
	int err = 0;

	if (!threads)
		return -ENOMEM;
	count = get_threads(process, threads, count);
	for (i = 0; i < count; i++) {
		if (!err)
			err = cover_thread(point, threads[i], limit, added);
		if (has_left(threads[i], mm))
			err = -ESRCH;
		put_task_struct(threads[i]);
	}
	kvfree(threads);
	return err;
}

int rprof_watchpoint_cover(struct watchpoint *point, struct task_struct *process,
			   const struct mm_struct *mm, unsigned int limit)
{
	const struct list_head *newest = NULL;
	LIST_HEAD(added);
	int pass, err = 0;

	for (pass = 0; pass < MAX_PASSES && !err && added.next != newest; pass++) {
		newest = added.next;
		err = cover_threads(point, process, mm, limit, &added);
	}
	if (err)
		remove_roots(&added, false);
	list_splice(&added, &point->roots);
	return err;
}

/*
 * Counts the threads that are wanted and have only a breakpoint that retires, and takes a reference
 * to the first @max. It also marks the roots of the threads that are not wanted.
 */
static size_t get_stranded(struct watchpoint *point, struct task_struct **threads, size_t max,
			   bool (*wants)(const struct watchpoint *point, struct task_struct *task))
{
	struct task_struct *process, *task;
	size_t count = 0;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		struct watchpoint_root *root = root_in(task, point);

		if (!root || task->flags & PF_EXITING)
			continue;
		if (!wants(point, task) || rprof_has_outlived(task, root))
			root->unwanted = true;
		else if (root->retiring && count++ < max)
			threads[count - 1] = get_task_struct(task);
	}
	rcu_read_unlock();
	return count;
}

/*
 * A root serves a whole family, of which only some may be wanted. Those get breakpoints of their
 * own before it goes, so that they miss no hit; or just after, if they lack a register for that.
 */
bool rprof_watchpoint_trim(struct watchpoint *point, unsigned int limit,
			   bool (*wants)(const struct watchpoint *point, struct task_struct *task))
{
	struct watchpoint_root *root;
	bool last = false, seamless = true;

	list_for_each_entry(root, &point->roots, node)
		root->unwanted = false;
	get_stranded(point, NULL, 0, wants);
	list_for_each_entry(root, &point->roots, node)
		root->retiring = root->unwanted;

	/* A breakpoint is added and removed on its thread's CPU, which orders these two stores. */
	WRITE_ONCE(point->doubled, true);
	for (int pass = 1; !last; pass++) {
		const size_t max = get_stranded(point, NULL, 0, wants);
		struct task_struct **threads = kvmalloc_array(max, sizeof(*threads), GFP_KERNEL);
		const size_t count = threads ? min(max, get_stranded(point, threads, max, wants)) :
					       0;

		last = !max || pass == MAX_PASSES;
		if (last) {
			remove_roots(&point->roots, true);
			seamless = !max;
		}
		for (size_t i = 0; i < count; i++) {
			cover_thread(point, threads[i], limit, &point->roots);
			put_task_struct(threads[i]);
		}
		kvfree(threads);
	}
	WRITE_ONCE(point->doubled, false);
	return seamless;
}

/* A root whose thread has exited or exec'd would go on holding the thread, and its register. */
void rprof_watchpoint_prune(struct watchpoint *point)
{
	struct watchpoint_root *root, *next;

	list_for_each_entry_safe(root, next, &point->roots, node)
		if (READ_ONCE(root->breakpoint->state) <= PERF_EVENT_STATE_EXIT &&
		    list_empty(&root->breakpoint->child_list))
			remove_root(root);
}

void rprof_watchpoint_clear(struct watchpoint *point)
{
	remove_roots(&point->roots, false);
}
