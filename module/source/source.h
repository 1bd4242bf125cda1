/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A source decides when rprof_sample() is called, and with which fields. Each type is a row of a
 * table. Several share a mechanism: the tick, a uprobe or a watchpoint, which calls their hit().
 */
#ifndef RPROF_SOURCE_H
#define RPROF_SOURCE_H

#include <rprof/alloc.h>

#include "hit/sample.h"

/* A request to arm a source. It has all that the type needs, and the rest may be zero. */
struct rprof_request {
	const struct list_head *siblings; /* the session's sources so far */
	struct task_struct *process;
	const char *symbol;
	u64 address;
	u32 rate;
	u32 slot;
	struct rprof_point point;
	enum rprof_role role;
	enum rprof_call call;
	bool spread; /* a uprobe that the session has already is now for more processes */
	struct rprof_method method;
	struct rprof_alloc_config alloc;
	struct rprof_alloc_probe probe;

	const char *refusal; /* the source may say here why it fails */
};

/* A bit of rprof_source_ops.needs. */
#define RPROF_NEEDS(attribute) BIT(RPROF_ATTR_##attribute)

struct rprof_source_ops {
	size_t size;
	unsigned long needs;
	enum rprof_trap price; /* for a uprobe, the dearer of the two */
	bool never_exempt; /* the target sets its rate, whatever the user has set for the event */
	/* Returns -EALREADY if the session has this very source. */
	int (*arm)(struct rprof_source *source, struct rprof_request *request);
	void (*disarm)(struct rprof_source *source);
	/* For the shared mechanisms. Runs between rprof_hit_begin() and rprof_hit_end(). */
	void (*hit)(struct rprof_hit *hit);
	/* For a uprobe, in place of hit(). It may sleep, and says whether the task is a target. */
	bool (*trap)(const struct rprof_source *source, struct pt_regs *regs);
	/* Optional, for a uprobe. Without it, every target gets the breakpoint. */
	bool (*is_for)(const struct rprof_source *source, const struct mm_struct *mm);
	/* Optional. Frees what processes have outlived; true if nothing is left to disarm. */
	bool (*prune)(struct rprof_source *source);
	/* Optional. Runs when @process has a new map. */
	void (*remap)(struct rprof_source *source, struct task_struct *process);
	/* Optional. Waits for handlers, once for all disarmed sources of the type. */
	void (*sync)(void);
	/* Optional. Frees what handlers used. */
	void (*release)(struct rprof_source *source);
	/* Optional. Hits that never reached the handler. */
	u64 (*missed)(const struct rprof_source *source);
};

extern const struct rprof_source_ops rprof_cpu_ops, rprof_uprobe_ops, rprof_kprobe_ops,
	rprof_kretprobe_ops, rprof_wall_tick_ops, rprof_switch_ops, rprof_raise_ops,
	rprof_throw_ops, rprof_gc_ops, rprof_gc_store_ops, rprof_method_ops, rprof_compiled_ops,
	rprof_c_method_ops;

/* Differs for each thread in each event of each session. */
static inline unsigned long rprof_hit_thread(const struct rprof_hit *hit)
{
	return (unsigned long)hit->task ^ (__force unsigned long)hit->source->meter;
}

/* Runs the source's hit(). Returns false if the task is no target. */
static inline bool rprof_fire(const struct rprof_source *source, struct pt_regs *regs)
{
	struct rprof_hit hit;

	if (!rprof_hit_begin(&hit, source, current, regs))
		return false;
	source->ops->hit(&hit);
	rprof_hit_end(&hit);
	return true;
}

#endif
