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

static struct rprof_watch *to_watch(const struct rprof_source *source)
{
	return container_of(source, struct rprof_watch, source);
}

static void triggered(struct perf_event *breakpoint, struct perf_sample_data *data,
		      struct pt_regs *regs)
{
	rprof_fire(breakpoint->overflow_handler_context, regs);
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
 * Returns 1 if @task has the watchpoint, 0 if it has room for it, or -ENOSPC.
 *
 * Threads with equal sets of inherited events swap them in a context switch, so an event does not
 * tell whose it is, and the kernel's own count by task can be too low. Hence the task's own list.
 */
static int coverage(const struct rprof_watch *watch, struct task_struct *task)
{
	const struct perf_event_context *context;
	const struct perf_event *event;
	unsigned int used = 0;
	bool found = false;

	rcu_read_lock();
	context = compat_perf_context(task);
	if (context) {
		list_for_each_entry_rcu(event, &context->event_list, event_entry) {
			used += event->attr.type == PERF_TYPE_BREAKPOINT;
			found |= event->overflow_handler_context == &watch->source;
		}
	}
	rcu_read_unlock();
	return found ? 1 : used < RPROF_MAX_WATCHES ? 0 : -ENOSPC;
}

static int cover_thread(struct rprof_watch *watch, struct task_struct *task, u32 access,
			struct list_head *added)
{
	struct perf_event_attr attr;
	struct root *root;
	int err = coverage(watch, task);

	if (err)
		return min(err, 0);
	root = kmalloc(sizeof(*root), GFP_KERNEL);
	if (!root)
		return -ENOMEM;

	hw_breakpoint_init(&attr);
	attr.bp_addr = watch->address;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	attr.bp_type = access;
	attr.exclude_kernel = 1;
	attr.inherit = 1;
	attr.remove_on_exec = 1;
	root->breakpoint = register_user_hw_breakpoint(&attr, triggered, &watch->source, task);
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

static int cover_threads(struct rprof_watch *watch, struct task_struct *process, u32 access,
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
			err = cover_thread(watch, threads[i], access, added);
		put_task_struct(threads[i]);
	}
	kvfree(threads);
	return err;
}

static int cover_process(struct rprof_watch *watch, struct task_struct *process, u32 access)
{
	const struct list_head *newest = NULL;
	LIST_HEAD(added);
	int pass, err = 0;

	for (pass = 0; pass < MAX_PASSES && !err && added.next != newest; pass++) {
		newest = added.next;
		err = cover_threads(watch, process, access, &added);
	}
	if (err)
		remove_roots(&added);
	list_splice(&added, &watch->roots);
	return err;
}

/* The source that has this event and address, if the session has one, or else @watch. */
static struct rprof_watch *twin_of(struct rprof_watch *watch)
{
	const struct rprof_source *other;

	list_for_each_entry(other, &watch->source.session->sources, node)
		if (other->ops == watch->source.ops && other->event == watch->source.event &&
		    to_watch(other)->address == watch->address)
			return to_watch(other);
	return watch;
}

int rprof_watch_arm(struct rprof_source *source, struct genl_info *info, u32 access)
{
	struct rprof_watch *watch = to_watch(source), *twin;
	struct task_struct *process;
	int err = -ESRCH;

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_ADDRESS))
		return -EINVAL;
	watch->address = nla_get_u64(info->attrs[RPROF_ATTR_ADDRESS]);
	if (watch->address >= TASK_SIZE_MAX)
		return -EFAULT;
	INIT_LIST_HEAD(&watch->roots);
	twin = twin_of(watch);

	process = rprof_session_task(source->session, info);
	if (IS_ERR(process))
		return PTR_ERR(process);
	/* The entry is not dereferenced. */
	if (rprof_target_of(&source->session->targets, process))
		err = cover_process(twin, process, access);
	put_task_struct(process);
	return err ?: twin != watch ? -EALREADY : 0;
}

/* Inherited breakpoints go with their root. A handler has interrupts off, so removal waits for it. */
void rprof_watch_disarm(struct rprof_source *source)
{
	remove_roots(&to_watch(source)->roots);
}

/* A root whose thread has exited or exec'd would go on holding the thread, and its register. */
bool rprof_watch_prune(struct rprof_source *source)
{
	struct rprof_watch *watch = to_watch(source);
	struct root *root, *next;

	list_for_each_entry_safe(root, next, &watch->roots, node)
		if (READ_ONCE(root->breakpoint->state) <= PERF_EVENT_STATE_EXIT &&
		    list_empty(&root->breakpoint->child_list))
			remove_root(root);
	return list_empty(&watch->roots);
}
