/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The one sampling function, in steps, so that a source can look at the VM in between. */
#ifndef RPROF_HIT_SAMPLE_H
#define RPROF_HIT_SAMPLE_H

#include "expr/filter.h"
#include "hit/sampler.h"

struct pt_regs;

/* One firing of a source in a target. */
struct rprof_hit {
	const struct rprof_source *source;
	struct task_struct *task;
	struct pt_regs *regs; /* of the interrupted code, or NULL */
	struct rprof_target *target;

	/* A source may set these, and the args, fields and at_entry of the context. */
	u64 time_ns; /* 0 for now */
	u64 weight;
	u64 key;
	u32 sequence;
	enum rprof_role role;
	bool foreign_memory; /* user addresses lead into another process */
	/* At a missing page, or at the overrun of a hurried walker, record nothing and say so. */
	bool may_postpone;
	struct rprof_context context;

	bool postponed;
	bool opened;
	bool muted; /* the CPU's watchpoints */
	bool skipped; /* by the throttle */
	u32 pace; /* at which the throttle admitted it, or 0 */
	u64 began; /* in cycles */
	enum rprof_mark mark; /* why there is no ec */
	u64 lone_mark; /* that as a stack */
	struct rprof_walker walker;
	struct rprof_cpu *cpu;
	unsigned long irq_flags;
};

/*
 * Returns false if @task is no target, or if this CPU is in another hit of the session, which is
 * counted. Otherwise interrupts and page faults are off until rprof_hit_end(). Nothing in between
 * sleeps or allocates, and only alloc takes a lock: one that no kprobe's hit takes. For another task
 * than the current, only a time can be marked.
 */
bool rprof_hit_begin(struct rprof_hit *hit, const struct rprof_source *source,
		     struct task_struct *task, struct pt_regs *regs);

/* Returns the cycles that the hit has taken. */
u64 rprof_hit_end(struct rprof_hit *hit);

/* The reader does this by itself. Moving a watchpoint undoes it. */
void rprof_hit_mute(struct rprof_hit *hit);

/* NULL if the VM cannot be read. Whoever reads with it recovers from any failure. */
struct rprof_reader *rprof_hit_reader(struct rprof_hit *hit);

/* The task's ec, or 0. If there is one, there is a reader. */
u64 rprof_hit_ec(struct rprof_hit *hit);

/* Asks the throttle, which counts what it skips, and then runs the event's program. */
bool rprof_hit_wanted(struct rprof_hit *hit);

/* Writes a wanted hit, or counts it as lost. However often this is called, it walks only once. */
void rprof_hit_record(struct rprof_hit *hit);

/* Returns false if the program rejects the hit. */
static inline bool rprof_sample(struct rprof_hit *hit)
{
	bool wanted = rprof_hit_wanted(hit);

	if (wanted)
		rprof_hit_record(hit);
	return wanted;
}

/* The same with the event's own fields. */
static inline bool rprof_sample_fields(struct rprof_hit *hit, const struct rprof_field *fields,
				       u32 count)
{
	hit->context.fields = fields;
	hit->context.nr_fields = count;
	return rprof_sample(hit);
}

/* Has the collector look at the targets soon, as this one's has news. */
void rprof_hit_tell(struct rprof_hit *hit);

/* Writes a bare sample, and says whether the ring had room. */
bool rprof_mark_time(struct rprof_hit *hit);

#endif
