// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Write watchpoints that move often, and follow a process into whichever thread runs next. */
#include <linux/cpuhotplug.h>
#include <linux/hw_breakpoint.h>
#include <linux/mm_types.h>
#include <linux/perf_event.h>

#include "arch.h"
#include "doorbell.h"
#include "hook.h"
#include "source/alloc_watch.h"
#include "source/watch.h"

/* Other CPUs only read the tgid, press the doorbell and queue the call. */
struct rprof_lookout_cpu {
	struct perf_event *events[RPROF_MAX_AIMS];
	pid_t tgid; /* of the task that runs */
	bool aimed;
	struct rprof_doorbell doorbell; /* the kernel lets only one CPU at a time queue the call */
	call_single_data_t call;
};

/* Nothing is mapped at 0, so that is where an idle watchpoint rests. */
static void move_watchpoint(struct perf_event *event, u64 address)
{
	const bool installed = event->state == PERF_EVENT_STATE_ACTIVE;

	address &= RPROF_USER_WORD_MASK;
	if (event->attr.bp_addr == address)
		return;

	if (installed)
		event->pmu->del(event, 0);
	event->attr.bp_addr = address;
	counter_arch_bp(event)->address = address;
	if (installed)
		event->pmu->add(event, PERF_EF_START);
}

static void aim_for(struct rprof_lookout *lookout, const struct task_struct *task)
{
	struct rprof_lookout_cpu *cpu = this_cpu_ptr(lookout->cpus);
	const u64 *aims;
	unsigned int i;

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->tgid, task->tgid);
	rcu_read_lock();
	aims = lookout->aims_of(lookout, task);
	if (aims || cpu->aimed) {
		/* Either this sees the new aims, or rprof_lookout_update() sees the tgid. */
		smp_mb();
		for (i = 0; i < RPROF_MAX_AIMS; i++)
			if (cpu->events[i])
				move_watchpoint(cpu->events[i], aims ? READ_ONCE(aims[i]) : 0);
		cpu->aimed = aims;
	}
	rcu_read_unlock();
}

static void aim_here(void *lookout)
{
	aim_for(lookout, current);
}

/* The kernel has let go of the call by now, so it may be queued again. */
static void answer_call(void *data)
{
	struct rprof_lookout *lookout = data;

	rprof_doorbell_answer(&this_cpu_ptr(lookout->cpus)->doorbell);
	aim_here(lookout);
}

void rprof_lookout_update(struct rprof_lookout *lookout)
{
	int i;

	/* Its barrier also orders the aims before the tgids below. */
	aim_here(lookout);
	for_each_cpu(i, mm_cpumask(current->mm)) {
		struct rprof_lookout_cpu *cpu = per_cpu_ptr(lookout->cpus, i);

		if (i == smp_processor_id() || READ_ONCE(cpu->tgid) != current->tgid)
			continue;
		/* A call that is still queued will see these aims too. An offline CPU takes none. */
		if (rprof_doorbell_press(&cpu->doorbell) &&
		    smp_call_function_single_async(i, &cpu->call))
			rprof_doorbell_answer(&cpu->doorbell);
	}
}

static void on_switch(void *lookout, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	aim_for(lookout, next);
}

static const struct rprof_hook switch_hook = { RPROF_TP_SWITCH, on_switch };

static void on_write(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct rprof_lookout *lookout = event->overflow_handler_context;

	lookout->written(lookout, event->attr.bp_addr, regs);
	/* After an exec, the aims were those of a program that is gone. */
	aim_here(lookout);
}

/* These two run on the CPU in question, so nothing that uses its events is under way. */
static int cpu_arrives(unsigned int nr, struct hlist_node *node)
{
	struct rprof_lookout *lookout = container_of(node, struct rprof_lookout, hotplug);
	struct rprof_lookout_cpu *cpu = per_cpu_ptr(lookout->cpus, nr);
	struct perf_event_attr attr;
	unsigned int i;

	hw_breakpoint_init(&attr);
	attr.bp_len = HW_BREAKPOINT_LEN_8;
	attr.bp_type = HW_BREAKPOINT_W;
	attr.exclude_kernel = 1;

	for (i = 0; i < lookout->count; i++) {
		struct perf_event *event =
			perf_event_create_kernel_counter(&attr, nr, NULL, on_write, lookout);

		/* A CPU must come up even so. What it misses shows in the share that was seen. */
		if (IS_ERR(event))
			lookout->error = PTR_ERR(event);
		else
			WRITE_ONCE(cpu->events[i], event);
	}
	return 0;
}

static int cpu_leaves(unsigned int nr, struct hlist_node *node)
{
	struct rprof_lookout *lookout = container_of(node, struct rprof_lookout, hotplug);
	struct rprof_lookout_cpu *cpu = per_cpu_ptr(lookout->cpus, nr);
	unsigned int i;

	for (i = 0; i < RPROF_MAX_AIMS; i++) {
		struct perf_event *event = xchg(&cpu->events[i], NULL);

		if (event)
			perf_event_release_kernel(event);
	}
	return 0;
}

static void release_registers(struct rprof_lookout *lookout)
{
	cpuhp_state_remove_instance(lookout->hotplug_state, &lookout->hotplug);
	rprof_watch_unreserve(lookout->count);
}

static int take_registers(struct rprof_lookout *lookout, unsigned int count)
{
	int err = rprof_watch_reserve(count);

	if (err)
		return err;
	lookout->count = count;
	lookout->error = 0;
	err = cpuhp_state_add_instance(lookout->hotplug_state, &lookout->hotplug);
	if (err)
		rprof_watch_unreserve(count);
	else if (lookout->error)
		release_registers(lookout);
	return err ?: lookout->error;
}

int rprof_lookout_open(struct rprof_lookout *lookout, unsigned int count)
{
	int err, i;

	lookout->cpus = alloc_percpu(struct rprof_lookout_cpu);
	if (!lookout->cpus)
		return -ENOMEM;
	for_each_possible_cpu(i)
		INIT_CSD(&per_cpu_ptr(lookout->cpus, i)->call, answer_call, lookout);

	err = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "rprof/alloc:online", cpu_arrives,
				      cpu_leaves);
	if (err < 0)
		goto free;
	lookout->hotplug_state = err;

	do {
		err = take_registers(lookout, count);
	} while (err == -ENOSPC && --count);
	if (err)
		goto remove_state;

	err = rprof_hooks_add(&switch_hook, 1, lookout);
	if (err)
		goto release;
	on_each_cpu(aim_here, lookout, true);
	return 0;

release:
	release_registers(lookout);
remove_state:
	cpuhp_remove_multi_state(lookout->hotplug_state);
free:
	free_percpu(lookout->cpus);
	lookout->count = 0;
	return err;
}

void rprof_lookout_close(struct rprof_lookout *lookout)
{
	release_registers(lookout);
	cpuhp_remove_multi_state(lookout->hotplug_state);

	/* Every queued call has at least begun after this, and has ended after the grace period. */
	on_each_cpu(aim_here, lookout, true);
	rprof_hooks_remove(&switch_hook, 1, lookout);
	free_percpu(lookout->cpus);
}
