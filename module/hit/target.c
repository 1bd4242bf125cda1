// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of processes that a session follows. */
#include <linux/slab.h>

#include "hit/target.h"

/* Forks are followed from a tracepoint, which cannot sleep. */
#define TARGET_GFP (GFP_ATOMIC | __GFP_NOWARN)

static void put_vm(struct rprof_shared_vm *shared)
{
	if (shared && refcount_dec_and_test(&shared->ref))
		kfree_rcu(shared, rcu);
}

static void put_map(struct rprof_shared_map *map)
{
	if (map && refcount_dec_and_test(&map->ref))
		kfree_rcu(map, rcu);
}

/* For whoever has the table's lock, or has the table to itself. */
static struct rprof_shared_map *map_of(const struct rprof_target *target)
{
	return rcu_dereference_protected(target->map, true);
}

static void count(struct rprof_targets *targets, u32 tgid, int change)
{
	u16 *bucket = &targets->buckets[tgid % RPROF_TARGET_BUCKETS];

	WRITE_ONCE(*bucket, *bucket + change);
	targets->count += change;
}

static void retire(struct rprof_targets *targets, u32 tgid, struct rprof_target *target)
{
	if (!target)
		return;
	count(targets, tgid, -1);
	targets->pending -= target->state == RPROF_TARGET_PENDING;
	/* Pairs with rprof_recent_target(). */
	smp_store_release(&targets->retired, targets->retired + 1);
	put_vm(target->shared);
	put_map(map_of(target));
	kfree_rcu(target, rcu);
}

void rprof_targets_init(struct rprof_targets *targets)
{
	xa_init(&targets->table);
}

void rprof_targets_destroy(struct rprof_targets *targets)
{
	struct rprof_target *target;
	unsigned long tgid;

	xa_for_each(&targets->table, tgid, target)
		retire(targets, tgid, target);
	xa_destroy(&targets->table);
}

void rprof_targets_count(struct rprof_targets *targets, struct rprof_counters *counters)
{
	xa_lock(&targets->table);
	counters->targets = targets->count;
	counters->pending = targets->pending;
	counters->unfollowed = targets->unfollowed;
	xa_unlock(&targets->table);
}

bool rprof_targets_use(struct rprof_targets *targets, const struct mm_struct *mm)
{
	const struct rprof_target *target;
	unsigned long tgid;

	rcu_read_lock();
	xa_for_each(&targets->table, tgid, target)
		if (target->mm == mm && target->state != RPROF_TARGET_IGNORED)
			break;
	rcu_read_unlock();
	return target;
}

int rprof_target_set(struct rprof_targets *targets, const struct task_struct *task,
		     const struct rprof_target *like)
{
	struct rprof_target *target, *old;

	lockdep_assert_held(&targets->table.xa_lock);
	if (targets->count >= RPROF_MAX_TARGETS && !rprof_target_of(targets, task))
		return -ENOSPC;

	target = kmemdup(like, sizeof(*like), TARGET_GFP);
	if (!target)
		return -ENOMEM;
	while (!target->cookie)
		target->cookie = ++targets->last_cookie;

	old = __xa_store(&targets->table, task->tgid, target, TARGET_GFP);
	if (xa_is_err(old)) {
		kfree(target);
		return xa_err(old);
	}

	if (target->shared)
		refcount_inc(&target->shared->ref);
	if (map_of(target))
		refcount_inc(&map_of(target)->ref);
	count(targets, task->tgid, 1);
	if (target->state == RPROF_TARGET_PENDING) {
		targets->pending++;
		__xa_set_mark(&targets->table, task->tgid, RPROF_PENDING_MARK);
	} else {
		__xa_clear_mark(&targets->table, task->tgid, RPROF_PENDING_MARK);
	}
	retire(targets, task->tgid, old);
	return 0;
}

void rprof_target_remove(struct rprof_targets *targets, const struct task_struct *task)
{
	lockdep_assert_held(&targets->table.xa_lock);
	retire(targets, task->tgid, __xa_erase(&targets->table, task->tgid));
}

int rprof_target_attach(struct rprof_targets *targets, const struct task_struct *task, u32 cookie,
			const struct rprof_vm *vm)
{
	struct rprof_shared_vm *shared = NULL;
	const struct rprof_target *old;
	int err = -ESTALE;

	if (vm) {
		shared = kmalloc(sizeof(*shared), GFP_KERNEL);
		if (!shared)
			return -ENOMEM;
		shared->vm = *vm;
		refcount_set(&shared->ref, 1);
	}

	xa_lock(&targets->table);
	old = rprof_target_of(targets, task);
	if (old && old->cookie == cookie && old->state == RPROF_TARGET_PENDING) {
		struct rprof_target target = *old;

		target.shared = shared;
		target.state = vm ? RPROF_TARGET_ATTACHED : RPROF_TARGET_IGNORED;
		err = rprof_target_set(targets, task, &target);
	}
	xa_unlock(&targets->table);

	put_vm(shared);
	return err;
}

int rprof_target_remap(struct rprof_targets *targets, const struct task_struct *task, u32 cookie,
		       struct rprof_shared_map *map)
{
	struct rprof_target *target;
	int err = -ESTALE;

	xa_lock(&targets->table);
	target = rprof_target_of(targets, task);
	if (target && target->cookie == cookie && target->shared) {
		map = rcu_replace_pointer(target->map, map, true);
		WRITE_ONCE(target->wants_map, 0);
		err = 0;
	}
	xa_unlock(&targets->table);

	put_map(map);
	return err;
}
