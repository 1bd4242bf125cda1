// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the alloc event's state for each process in step with fork, exec and exit. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "alloc/alloc.h"
#include "base/hook.h"
#include "hit/buffers.h"

static struct rprof_heap *new_heap(const struct rprof_allocator *allocator, gfp_t gfp)
{
	struct rprof_heap *heap = kzalloc(sizeof(*heap), gfp | __GFP_NOWARN);

	if (heap) {
		heap->allocator = *allocator;
		raw_spin_lock_init(&heap->lock);
		mutex_init(&heap->tracking);
	}
	return heap;
}

static void free_heap(struct rprof_heap *heap)
{
	rprof_slots_put(heap->tracked);
	rprof_blocks_put(heap->blocks);
	rprof_ractors_free(&heap->ractors);
	kfree(heap);
}

struct rprof_heap *rprof_heap_get(struct rprof_alloc *alloc,
				  const struct rprof_allocator *allocator)
{
	struct rprof_heap *heap = xa_load(&alloc->heaps, current->tgid);

	might_sleep();
	if (likely(heap))
		return heap;

	heap = new_heap(allocator, GFP_KERNEL);
	if (!heap)
		return NULL;
	rprof_ractors_init(&heap->ractors, alloc->config.period);
	if (xa_insert(&alloc->heaps, current->tgid, heap, GFP_KERNEL))
		free_heap(heap);
	return xa_load(&alloc->heaps, current->tgid);
}

/* The hooks cannot sleep, and a large set takes long to free. */
static void reap(struct work_struct *work)
{
	struct rprof_alloc *alloc = container_of(work, struct rprof_alloc, reaper);
	struct llist_node *gone = llist_del_all(&alloc->gone);
	struct rprof_heap *heap, *next;

	synchronize_rcu();
	llist_for_each_entry_safe(heap, next, gone, gone)
		free_heap(heap);
}

static void discard(struct rprof_alloc *alloc, struct rprof_heap *heap)
{
	if (llist_add(&heap->gone, &alloc->gone))
		queue_work(system_dfl_wq, &alloc->reaper);
}

static void inherit(struct rprof_alloc *alloc, struct rprof_heap *child, struct rprof_heap *parent)
{
	struct rprof_hit hit;
	unsigned long flags;
	u64 ractor;

	/* What the VM has counted so far is the parent's alone. */
	if (rprof_hit_begin(&hit, &alloc->source, current, NULL)) {
		rprof_alloc_compare(alloc, parent, &hit, 0);
		rprof_hit_end(&hit);
	}

	raw_spin_lock_irqsave(&parent->lock, flags);
	ractor = alloc->config.watchpoints ? rprof_lookout_group(&alloc->lookout) : 0;
	rprof_alloc_count(alloc, alloc->config.free_event, missed,
			  rprof_ractors_inherit(&child->ractors, &parent->ractors, ractor));
	child->allocated = parent->allocated;
	child->gc_count = parent->gc_count;
	child->tracked = parent->tracked;
	if (child->tracked)
		refcount_inc(&child->tracked->ref);
	child->blocks = parent->blocks;
	if (child->blocks)
		refcount_inc(&child->blocks->ref);
	raw_spin_unlock_irqrestore(&parent->lock, flags);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct rprof_alloc *alloc = data;
	struct rprof_heap *from, *heap;

	/* Neither a thread nor the child of a vfork has a heap of its own. */
	if (child->mm == parent->mm)
		return;
	from = xa_load(&alloc->heaps, parent->tgid);
	if (!from)
		return;

	heap = new_heap(&from->allocator, GFP_ATOMIC);
	if (heap) {
		inherit(alloc, heap, from);
		if (!xa_insert(&alloc->heaps, child->tgid, heap, GFP_ATOMIC | __GFP_NOWARN)) {
			rprof_track_tell(alloc, RPROF_NOTE_FORKED,
					 task_tgid_nr_ns(child, alloc->source.sampler->pid_ns), 0);
			return;
		}
		discard(alloc, heap);
	}
	/* The child starts afresh at its first probe, and only the parent's copies have a fate. */
	if (alloc->config.tracks)
		rprof_alloc_count(alloc, alloc->config.free_event, missed, 1);
}

static void end_heap(struct rprof_alloc *alloc, enum rprof_alloc_note note)
{
	struct rprof_heap *heap;

	/* This runs for every process on the machine, so it looks before it locks. */
	if (!xa_load(&alloc->heaps, current->tgid))
		return;
	heap = xa_erase(&alloc->heaps, current->tgid);
	if (heap) {
		rprof_track_tell(alloc, note, 0, 0);
		discard(alloc, heap);
	}
}

static void on_exec(void *alloc, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	end_heap(alloc, RPROF_NOTE_EXECED);
}

static void on_exit(void *alloc, COMPAT_EXIT_ARGS)
{
	if (!atomic_read(&task->signal->live))
		end_heap(alloc, RPROF_NOTE_EXITED);
}

/* A note needs its target, so these come before the hooks that replace or remove that. */
static const struct rprof_hook hooks[] = {
	{ RPROF_HOOK(sched_process_exit, on_exit), .early = true },
	{ RPROF_HOOK(sched_process_exec, on_exec), .early = true },
	{ RPROF_HOOK(sched_process_fork, on_fork) },
};

int rprof_heaps_start(struct rprof_alloc *alloc)
{
	xa_init(&alloc->heaps);
	INIT_WORK(&alloc->reaper, reap);
	return rprof_hooks_add(hooks, ARRAY_SIZE(hooks), alloc);
}

void rprof_heaps_stop(struct rprof_alloc *alloc)
{
	struct rprof_heap *heap;
	unsigned long tgid;

	rprof_hooks_remove(hooks, ARRAY_SIZE(hooks), alloc);
	flush_work(&alloc->reaper);
	xa_for_each(&alloc->heaps, tgid, heap) {
		free_heap(heap);
		cond_resched();
	}
	xa_destroy(&alloc->heaps);
}
