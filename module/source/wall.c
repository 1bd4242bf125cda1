// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Wall time: a tick on a running thread, and both ends of each stretch that it spends off the CPU.
 *
 * A record's sequence is the thread's count of context switches, and its key the Ruby thread.
 *
 * A switch holds the run queue's lock, so its walk is hurried. If that is not enough, the stack is
 * taken as the thread comes back: the lock is free then, and the thread has not moved.
 */
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <asm/syscall.h>

#include "base/hook.h"
#include "ruby/wait.h"
#include "source/deferred.h"
#include "source/park.h"
#include "source/tick.h"

/* How much of the line for the GVL a tick looks at. */
#define MAX_QUEUED 256

/* The thread that is getting this CPU, and whose stack is still to be taken. */
struct comeback {
	struct irq_work work;
	const struct rprof_source *source;
	const struct task_struct *task; /* only ever compared */
	struct rprof_deferral deferral;
	u64 time_ns;
	unsigned long ip; /* where it is to go on in userspace */
};

struct switch_source {
	struct rprof_source source;
	struct rprof_deferrals *deferrals;
	struct comeback __percpu *comebacks;
};

static struct switch_source *to_switch(const struct rprof_source *source)
{
	return container_of(source, struct switch_source, source);
}

/* Wall time begins once the collector has attached the process, and looked at its threads. */
static bool is_timed(struct rprof_hit *hit)
{
	hit->sequence = hit->task->nvcsw + hit->task->nivcsw;
	if (unlikely(hit->task->flags & PF_EXITING)) {
		if (hit->role == RPROF_ROLE_POINT)
			hit->role = RPROF_ROLE_EXITING;
		else if (hit->role != RPROF_ROLE_EXIT)
			return false;
	}
	return hit->target->shared;
}

/* What a hit's native thread runs. */
struct runner {
	u64 thread; /* 0 if none, as for the VM's timer or a thread that is kept for reuse */
	u64 line; /* the head of that for its GVL, if somebody has joined it without a switch */
	bool parks;
};

static __always_inline struct runner read_runner(struct rprof_chain *c, u64 ec)
{
	const struct rprof_layout *l = &c->vm->layout;
	struct runner it = { .thread = rprof_chain_word(c, ec + l->ec_thread) };

	if (rprof_chain_status(c, it.thread) == RPROF_THREAD_KILLED || rprof_chain_failed(c))
		return (struct runner){};
	it.parks = rprof_parks(c, it.thread);
	if (c->vm->habits & RPROF_HABIT_SILENT_QUEUE) {
		const u64 head = rprof_gvl_of(c, it.thread) + l->gvl_queue;

		if (rprof_chain_word(c, head) != head && !rprof_chain_failed(c))
			it.line = head;
	}
	return it;
}

/* Also makes its thread the hit's key. */
static __always_inline struct runner find_runner(struct rprof_hit *hit)
{
	struct rprof_reader *r = &hit->walker.reader;
	const u64 ec = rprof_hit_ec(hit);
	struct runner it = {};

	if (ec)
		it = rprof_follow(r, read_runner, ec);
	rprof_recover(r);
	hit->key = it.thread;
	return it;
}

static void note_parking(struct rprof_hit *hit, bool parks)
{
	if (unlikely(parks) && READ_ONCE(hit->target->parking) == RPROF_PARKING_NONE)
		rprof_ask_for_parking(hit);
}

/* The time passes whether or not the program wants it, so the collector must hear of it. */
static void sample_wait(struct rprof_hit *hit, enum rprof_wait wait)
{
	if (!rprof_sample_fields(hit, rprof_wait_fields[wait], RPROF_NR_WAIT_FIELDS) &&
	    !hit->postponed)
		rprof_mark_time(hit);
}

/* No context switch shows that a sleeper now waits for the GVL, but the thread that has it can. */
static noinline void mark_queued(struct rprof_hit *hit, u64 head)
{
	struct rprof_reader *r = &hit->walker.reader;
	const struct rprof_layout *l = &r->vm->layout;
	u64 node = rprof_word(r, head);
	int i;

	hit->role = RPROF_ROLE_QUEUED;
	for (i = 0; i < MAX_QUEUED && node != head && !r->failure; i++) {
		hit->key = node - l->thread_gvl_node;
		rprof_mark_time(hit);
		node = rprof_word(r, node);
	}
}

static void tick_hit(struct rprof_hit *hit)
{
	struct runner runner;

	if (!is_timed(hit))
		return;
	runner = find_runner(hit);
	note_parking(hit, runner.parks);
	sample_wait(hit, RPROF_WAIT_NONE);
	if (runner.line)
		mark_queued(hit, runner.line);
}

static bool only_emits_fields(const struct rprof_program *program)
{
	u32 i;

	if (program->nr_ops != 2 * RPROF_NR_WAIT_FIELDS + 1)
		return false;
	for (i = 0; i < RPROF_NR_WAIT_FIELDS; i++)
		if (program->ops[2 * i].code != RPROF_OP_FIELD || program->ops[2 * i].word != i ||
		    program->ops[2 * i + 1].code != RPROF_OP_EMIT)
			return false;
	return true;
}

/* All ticks have the same fields, which the collector gives to one that comes without values. */
static int tick_arm(struct rprof_source *source, struct rprof_request *request)
{
	if (source->program && only_emits_fields(source->program))
		source->program = NULL;
	return rprof_tick_arm(source, request);
}

const struct rprof_source_ops rprof_wall_tick_ops = { RPROF_TICK_OPS(tick_arm), .hit = tick_hit };

static void begin_wait(struct rprof_hit *hit, struct rprof_deferral how)
{
	hit->role = RPROF_ROLE_BEGIN;
	sample_wait(hit, how.wait);
	if (how.may_be_queued && !hit->postponed) {
		hit->role = RPROF_ROLE_IF_QUEUED;
		sample_wait(hit, RPROF_WAIT_GVL);
	}
}

static void leave_cpu(struct rprof_hit *hit, bool runnable)
{
	struct rprof_deferral how = { .wait = runnable ? RPROF_WAIT_CPU : RPROF_WAIT_IO };
	struct rprof_reader *r = &hit->walker.reader;
	u64 args[RPROF_NR_ARGS];
	bool parks;

	hit->walker.hurried = true;
	hit->may_postpone = true;
	parks = find_runner(hit).parks;
	if (!runnable && hit->context.walker) {
		note_parking(hit, hit->key ? parks : rprof_newest_is_mn(r));
		rprof_recover(r);
	}

	/* A thread whose ec cannot be read still waits, under a frame that says so. */
	if (!hit->key && !hit->mark) {
		rprof_mark_time(hit);
		return;
	}
	if (hit->key && !runnable) {
		rprof_syscall_args(args);
		how.wait = rprof_wait_of(r, hit->key,
					 syscall_get_nr(current, task_pt_regs(current)), args[0]);
		how.may_be_queued = how.wait != RPROF_WAIT_GVL && rprof_may_be_queued(r, hit->key);
		rprof_recover(r);
	}

	begin_wait(hit, how);
	if (unlikely(hit->postponed) && hit->role == RPROF_ROLE_BEGIN) {
		rprof_defer(to_switch(hit->source)->deferrals, hit->task->pid, how);
		hit->role = RPROF_ROLE_DEFERRED;
		hit->weight = how.wait;
		rprof_mark_time(hit);
	}
}

/* Interrupts the end of the switch, as soon as that lets go of the lock. */
static void come_back(struct irq_work *work)
{
	const struct comeback *back = container_of(work, struct comeback, work);
	struct rprof_hit hit;

	if (back->task != current || !rprof_hit_begin(&hit, back->source, current, NULL))
		return;
	hit.time_ns = back->time_ns;
	if (is_timed(&hit)) {
		/* An interrupt that comes very late finds the thread elsewhere. */
		if (KSTK_EIP(current) == back->ip) {
			find_runner(&hit);
			begin_wait(&hit, back->deferral);
		}
		hit.role = RPROF_ROLE_END;
		rprof_mark_time(&hit);
	}
	rprof_hit_end(&hit);
}

static void get_cpu_back(struct rprof_hit *hit)
{
	struct switch_source *self = to_switch(hit->source);
	struct comeback *back = this_cpu_ptr(self->comebacks);

	if (likely(!rprof_take_deferral(self->deferrals, hit->task->pid, &back->deferral))) {
		rprof_mark_time(hit);
		return;
	}
	back->task = hit->task;
	back->ip = KSTK_EIP(hit->task);
	back->time_ns = ktime_get_mono_fast_ns();
	irq_work_queue(&back->work);
}

static noinline void note(const struct rprof_source *source, struct task_struct *task,
			  enum rprof_role role, bool runnable)
{
	struct rprof_hit hit;

	if (!rprof_hit_begin(&hit, source, task, NULL))
		return;
	hit.role = role;
	if (is_timed(&hit)) {
		if (role == RPROF_ROLE_BEGIN)
			leave_cpu(&hit, runnable);
		else if (role == RPROF_ROLE_END)
			get_cpu_back(&hit);
		else
			rprof_mark_time(&hit);
	}
	rprof_hit_end(&hit);
}

/* This runs in the outgoing task, whose memory is still mapped, under the run queue's lock. */
static void on_switch(void *data, COMPAT_SWITCH_ARGS)
{
	const struct rprof_source *source = data;
	const struct rprof_targets *targets = &source->sampler->targets;

	if (unlikely(rprof_may_be_target(targets, prev)))
		note(source, prev, RPROF_ROLE_BEGIN, preempt || COMPAT_PREV_IS_RUNNING);
	if (unlikely(rprof_may_be_target(targets, next)))
		note(source, next, RPROF_ROLE_END, false);
}

static void on_exit(void *data, COMPAT_EXIT_ARGS)
{
	note(data, task, RPROF_ROLE_EXIT, false);
}

/* The exit must be seen before the session forgets the process. */
static const struct rprof_hook hooks[] = {
	{ RPROF_HOOK(sched_process_exit, on_exit), .early = true },
	{ RPROF_HOOK(sched_switch, on_switch) },
};

static void switch_release(struct rprof_source *source)
{
	kvfree(to_switch(source)->deferrals);
	free_percpu(to_switch(source)->comebacks);
}

static void switch_disarm(struct rprof_source *source)
{
	int cpu;

	rprof_hooks_remove(hooks, ARRAY_SIZE(hooks), source);
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(to_switch(source)->comebacks, cpu)->work);
}

static int switch_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct switch_source *self = to_switch(source);
	int cpu, err = -ENOMEM;

	self->deferrals = kvzalloc(sizeof(*self->deferrals), GFP_KERNEL);
	self->comebacks = alloc_percpu(struct comeback);
	if (self->deferrals && self->comebacks) {
		for_each_possible_cpu(cpu)
			*per_cpu_ptr(self->comebacks, cpu) = (struct comeback){
				.work = IRQ_WORK_INIT_HARD(come_back),
				.source = source,
			};
		/* If this fails, the switch, which comes last, has never been hooked. */
		err = rprof_hooks_add(hooks, ARRAY_SIZE(hooks), source);
	}
	if (err)
		switch_release(source);
	return err;
}

const struct rprof_source_ops rprof_switch_ops = {
	.size = sizeof(struct switch_source),
	.never_exempt = true,
	.arm = switch_arm,
	.disarm = switch_disarm,
	.release = switch_release,
};
