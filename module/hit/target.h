/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of processes that a session follows. */
#ifndef RPROF_HIT_TARGET_H
#define RPROF_HIT_TARGET_H

#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/xarray.h>
#include <rprof/layout.h>
#include <rprof/netlink.h>

#include "native/unwind.h"

struct rprof_shared_vm {
	struct rprof_vm vm;
	refcount_t ref;
	struct rcu_head rcu;
};

/* A map never changes, and a forked child shares its parent's until it gets its own. */
struct rprof_shared_map {
	struct rprof_space space;
	refcount_t ref;
	struct rcu_head rcu;
	u64 bytes[];
};

/* A GC pause under way. Only the thread that collects touches it. */
struct rprof_pause {
	u64 start_ns; /* 0 between pauses */
	u32 gc_count;
	u32 gc_mode;
};

/*
 * One program in one process. What comes before its map never changes once it is in the table: an
 * exec or a verdict from the collector replaces it, so a handler that finds it sees it whole.
 */
struct rprof_target {
	const struct mm_struct *mm; /* only ever compared */
	struct rprof_shared_vm *shared; /* while attached */
	enum rprof_target_state state;
	u32 pid; /* as the collector sees it */
	u32 cookie;
	u64 born_ns; /* at its fork or, if that was seen, its exec */
	struct rprof_shared_map __rcu *map; /* is replaced under the table's lock */
	u8 wants_map; /* these four as in struct rprof_target_info */
	u32 stirs;
	u32 hints;
	u32 parking;
	bool recorded; /* since it was attached */
	struct rprof_pause pauses[RPROF_MAX_WATCHES];
	struct rcu_head rcu;
};

#define RPROF_PENDING_MARK XA_MARK_0

/* So many that, among a few hundred targets, most other processes find their bucket empty. */
#define RPROF_TARGET_BUCKETS 4096

/* The xarray is indexed by global tgid, and its lock guards the counts. */
struct rprof_targets {
	struct xarray table;
	u32 count;
	u32 pending;
	u32 last_cookie;
	u64 unfollowed;
	u64 retired; /* how many targets have left the table; see rprof_recent_target() */
	u16 buckets[RPROF_TARGET_BUCKETS]; /* how many targets' tgids fall in each */
};

void rprof_targets_init(struct rprof_targets *targets);
void rprof_targets_destroy(struct rprof_targets *targets);
void rprof_targets_count(struct rprof_targets *targets, struct rprof_counters *counters);

/* Lets a hook that runs for every process on the machine dismiss most in a few instructions. */
static inline bool rprof_may_be_target(const struct rprof_targets *targets,
				       const struct task_struct *task)
{
	return READ_ONCE(targets->buckets[(u32)task->tgid % RPROF_TARGET_BUCKETS]);
}

/* The caller holds the RCU read lock or the table's lock. */
static inline struct rprof_target *rprof_target_of(struct rprof_targets *targets,
						   const struct task_struct *task)
{
	return rprof_may_be_target(targets, task) ? xa_load(&targets->table, task->tgid) : NULL;
}

/* The target that one CPU found last. */
struct rprof_recent {
	struct rprof_target *target;
	u64 retired;
	pid_t tgid;
};

/* The same as rprof_target_of(), but mostly without the table. Needs interrupts off. */
static inline struct rprof_target *rprof_recent_target(struct rprof_targets *targets,
						       struct rprof_recent *recent,
						       const struct task_struct *task)
{
	/* Pairs with retire(): a target that was in the table at this count is not yet freed. */
	const u64 retired = smp_load_acquire(&targets->retired);

	if (!recent->target || recent->tgid != task->tgid || recent->retired != retired)
		*recent = (struct rprof_recent){ rprof_target_of(targets, task), retired,
						 task->tgid };
	return recent->target;
}

/* NULL if it has no map. Needs the RCU read lock, or interrupts off. */
static inline const struct rprof_space *rprof_space_of(const struct rprof_target *target)
{
	const struct rprof_shared_map *map = rcu_dereference_check(target->map, irqs_disabled());

	return map ? &map->space : NULL;
}

/* Whether a target that is or may be Ruby lives in @mm. */
bool rprof_targets_use(struct rprof_targets *targets, const struct mm_struct *mm);

/*
 * These need the table's lock and never sleep. Setting puts a copy of @like in the place of
 * @task's process; a cookie of 0 asks for a new one.
 */
int rprof_target_set(struct rprof_targets *targets, const struct task_struct *task,
		     const struct rprof_target *like);
void rprof_target_remove(struct rprof_targets *targets, const struct task_struct *task);

/* Gives a pending target its VM or, for NULL, ignores it. -ESTALE if it has exec'd since. */
int rprof_target_attach(struct rprof_targets *targets, const struct task_struct *task, u32 cookie,
			const struct rprof_vm *vm);

/* Gives an attached target @map, whose reference is used up either way. -ESTALE as above. */
int rprof_target_remap(struct rprof_targets *targets, const struct task_struct *task, u32 cookie,
		       struct rprof_shared_map *map);

#endif
