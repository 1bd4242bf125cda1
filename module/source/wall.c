// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Wall time: a tick on a running thread, and both ends of each stretch that it spends off the CPU.
 *
 * A record's sequence is the thread's count of context switches, and its key the Ruby thread.
 */
#include <asm/syscall.h>

#include "core/wait.h"
#include "hook.h"
#include "sample.h"
#include "session.h"
#include "source/tick.h"

/* How much of the line for the GVL a tick looks at. */
#define MAX_QUEUED 256

/* Wall time begins once the collector has attached the process, and looked at its threads. */
static bool is_timed(struct rprof_hit *hit)
{
	hit->sequence = hit->task->nvcsw + hit->task->nivcsw;
	return hit->target->shared &&
	       (hit->role == RPROF_ROLE_EXIT || !(hit->task->flags & PF_EXITING));
}

/* 0 for a native thread that runs none, such as the VM's timer or one that is kept for reuse. */
static u64 ruby_thread(struct rprof_hit *hit)
{
	struct rprof_reader *r = &hit->walker.reader;
	u64 thread;
	bool alive;

	if (!rprof_hit_ec(hit))
		return 0;
	thread = rprof_word(r, hit->context.ec + r->vm->layout.ec_thread);
	alive = rprof_thread_status(r, thread) != RPROF_THREAD_KILLED;
	return !rprof_recover(r) && alive ? thread : 0;
}

/* The time passes whether or not the program wants it, so the collector must hear of it. */
static void sample_wait(struct rprof_hit *hit, enum rprof_wait wait)
{
	if (!rprof_sample_fields(hit, rprof_wait_fields[wait], RPROF_NR_WAIT_FIELDS) &&
	    !hit->postponed)
		rprof_mark_time(hit);
}

/* No context switch shows that a sleeper now waits for the GVL, but the thread that has it can. */
static void mark_queued(struct rprof_hit *hit, u64 running)
{
	struct rprof_reader *r = &hit->walker.reader;
	const struct rprof_layout *l = &r->vm->layout;
	const u64 head = rprof_gvl_of(r, running) + l->gvl_queue;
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
	if (!is_timed(hit))
		return;
	hit->key = ruby_thread(hit);
	sample_wait(hit, RPROF_WAIT_NONE);
	if (hit->key && hit->target->shared->vm.habits & RPROF_HABIT_SILENT_QUEUE)
		mark_queued(hit, hit->key);
}

const struct rprof_source_ops rprof_wall_tick_ops = { RPROF_TICK_OPS, .hit = tick_hit };

static void leave_cpu(struct rprof_hit *hit, bool runnable)
{
	struct rprof_reader *r = &hit->walker.reader;
	enum rprof_wait wait = RPROF_WAIT_CPU;
	u64 args[RPROF_NR_ARGS];
	bool may_be_queued = false;

	hit->key = ruby_thread(hit);
	if (!hit->key) {
		/* A thread whose ec cannot be read still waits, under a frame that says so. */
		if (hit->mark)
			sample_wait(hit, runnable ? RPROF_WAIT_CPU : RPROF_WAIT_IO);
		else
			rprof_mark_time(hit);
		return;
	}

	if (!runnable) {
		rprof_syscall_args(args);
		wait = rprof_wait_of(r, hit->key, syscall_get_nr(current, task_pt_regs(current)),
				     args[0]);
		may_be_queued = wait != RPROF_WAIT_GVL && rprof_may_be_queued(r, hit->key);
		rprof_recover(r);
	}
	sample_wait(hit, wait);
	if (may_be_queued) {
		hit->role = RPROF_ROLE_IF_QUEUED;
		sample_wait(hit, RPROF_WAIT_GVL);
	}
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
		else
			rprof_mark_time(&hit);
	}
	rprof_hit_end(&hit);
}

/* This runs in the outgoing task, whose memory is still mapped, under the run queue's lock. */
static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	const struct rprof_source *source = data;
	const struct rprof_targets *targets = &source->session->targets;

	if (unlikely(rprof_may_be_target(targets, prev)))
		note(source, prev, RPROF_ROLE_BEGIN, preempt || prev_state == TASK_RUNNING);
	if (unlikely(rprof_may_be_target(targets, next)))
		note(source, next, RPROF_ROLE_END, false);
}

static void on_exit(void *data, struct task_struct *task)
{
	note(data, task, RPROF_ROLE_EXIT, false);
}

/* The exit must be seen before the session forgets the process. */
static const struct rprof_hook hooks[] = {
	{ RPROF_TP_EXIT, on_exit, .early = true },
	{ RPROF_TP_SWITCH, on_switch },
};

static int switch_arm(struct rprof_source *source, struct genl_info *info)
{
	return rprof_hooks_add(hooks, ARRAY_SIZE(hooks), source);
}

static void switch_disarm(struct rprof_source *source)
{
	rprof_hooks_remove(hooks, ARRAY_SIZE(hooks), source);
}

const struct rprof_source_ops rprof_switch_ops = {
	.size = sizeof(struct rprof_source),
	.arm = switch_arm,
	.disarm = switch_disarm,
};
