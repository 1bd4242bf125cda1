// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Write watchpoints that move often, and follow a process into whichever thread runs next. */
#include <linux/cpuhotplug.h>
#include <linux/hw_breakpoint.h>
#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/perf_event.h>

#include "alloc/lookout.h"
#include "base/arch.h"
#include "base/doorbell.h"
#include "base/hook.h"
#include "source/watch.h"

/* Other CPUs only read the tgid and the group, press the doorbell and queue the call. */
struct rprof_lookout_cpu {
	struct rprof_lookout *lookout;
	struct perf_event *events[RPROF_MAX_SIGHTS];
	pid_t tgid; /* of the task that runs */
	u64 group;
	bool aimed;
	struct rprof_doorbell doorbell; /* the kernel lets only one CPU at a time queue the call */
	call_single_data_t call;
	struct irq_work after_switch;
};

/* The kernel has few dynamic states, so all lookouts share one. */
static int hotplug_state __ro_after_init;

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

void rprof_lookout_aim(struct rprof_lookout *lookout, const struct rprof_view *view)
{
	struct rprof_lookout_cpu *cpu = this_cpu_ptr(lookout->cpus);
	unsigned int i;

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->group, view->group);
	cpu->aimed = false;
	for (i = 0; i < RPROF_MAX_SIGHTS; i++) {
		if (cpu->events[i])
			move_watchpoint(cpu->events[i], view->words[i]);
		cpu->aimed |= view->words[i] || view->group;
	}
}

u64 rprof_lookout_group(struct rprof_lookout *lookout)
{
	return this_cpu_ptr(lookout->cpus)->group;
}

/* Returns false, and leaves the watchpoints as they are, if the task must be asked. */
static bool aim_for(struct rprof_lookout *lookout, const struct task_struct *task)
{
	struct rprof_lookout_cpu *cpu = this_cpu_ptr(lookout->cpus);
	bool must_ask = false;
	const u64 *aims;

	WRITE_ONCE(cpu->tgid, task->tgid);
	rcu_read_lock();
	aims = lookout->aims_of(lookout, task, &must_ask);
	if (must_ask) {
		WRITE_ONCE(cpu->group, 0);
	} else if (aims || cpu->aimed) {
		struct rprof_view view = {};
		unsigned int i;

		/* Either this sees the new aims, or rprof_lookout_alert() sees the tgid. */
		smp_mb();
		for (i = 0; aims && i < RPROF_MAX_AIMS; i++)
			view.words[i] = READ_ONCE(aims[i]);
		rprof_lookout_aim(lookout, &view);
	}
	rcu_read_unlock();
	return !must_ask;
}

static void aim_here(void *data)
{
	struct rprof_lookout *lookout = data;

	if (!aim_for(lookout, current))
		lookout->ask(lookout);
}

/* The kernel has let go of the call by now, so it may be queued again. */
static void answer_call(void *data)
{
	struct rprof_lookout *lookout = data;

	rprof_doorbell_answer(&this_cpu_ptr(lookout->cpus)->doorbell);
	aim_here(lookout);
}

void rprof_lookout_alert(struct rprof_lookout *lookout)
{
	const u64 group = rprof_lookout_group(lookout);
	int i;

	/* Orders the aims before the tgids; see aim_for(). Where tasks are asked, a lock does too. */
	smp_mb();
	for_each_cpu(i, mm_cpumask(current->mm)) {
		struct rprof_lookout_cpu *cpu = per_cpu_ptr(lookout->cpus, i);
		const u64 theirs = READ_ONCE(cpu->group);

		if (i == smp_processor_id() || READ_ONCE(cpu->tgid) != current->tgid ||
		    (group && theirs && theirs != group))
			continue;
		/* A call that is still queued will see these aims too. An offline CPU takes none. */
		if (rprof_doorbell_press(&cpu->doorbell) &&
		    smp_call_function_single_async(i, &cpu->call))
			rprof_doorbell_answer(&cpu->doorbell);
	}
}

static void after_switch(struct irq_work *work)
{
	aim_here(container_of(work, struct rprof_lookout_cpu, after_switch)->lookout);
}

/* The incoming task's memory is not mapped yet. It is by the time that an interrupt can come. */
static void on_switch(void *data, COMPAT_SWITCH_ARGS)
{
	struct rprof_lookout *lookout = data;

	if (!aim_for(lookout, next))
		irq_work_queue(&this_cpu_ptr(lookout->cpus)->after_switch);
}

static const struct rprof_hook switch_hook = { RPROF_HOOK(sched_switch, on_switch) };

/*
 * Two sessions may pick the same object. QEMU then reports one of their registers, and the other
 * would never move on. Where both are reported, the second report finds nothing written.
 */
static void on_write(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	const u64 address = event->attr.bp_addr;
	const struct perf_event *each;

	list_for_each_entry_rcu(each, &event->ctx->event_list, event_entry, irqs_disabled()) {
		struct rprof_lookout *lookout = each->overflow_handler_context;

		/* After an exec, the aims were those of a program that is gone. */
		if (each->overflow_handler == on_write && each->attr.bp_addr == address &&
		    !lookout->written(lookout, address, regs))
			aim_here(lookout);
	}
}

static struct perf_event **event_of(const struct rprof_sight *sight, unsigned int cpu)
{
	return &per_cpu_ptr(sight->lookout->cpus, cpu)->events[sight - sight->lookout->sights];
}

/* These two run on the CPU in question, so nothing that uses its events is under way. */
static int cpu_arrives(unsigned int cpu, struct hlist_node *node)
{
	struct rprof_sight *sight = container_of(node, struct rprof_sight, hotplug);
	struct perf_event_attr attr;
	struct perf_event *event;

	hw_breakpoint_init(&attr);
	attr.bp_len = HW_BREAKPOINT_LEN_8;
	attr.bp_type = HW_BREAKPOINT_W;
	attr.exclude_kernel = 1;
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, on_write, sight->lookout);

	/* A CPU must come up even so. What it misses shows in the share that was seen. */
	if (IS_ERR(event))
		sight->error = PTR_ERR(event);
	else
		WRITE_ONCE(*event_of(sight, cpu), event);
	return 0;
}

static int cpu_leaves(unsigned int cpu, struct hlist_node *node)
{
	const struct rprof_sight *sight = container_of(node, struct rprof_sight, hotplug);
	struct perf_event *event = xchg(event_of(sight, cpu), NULL);

	if (event)
		perf_event_release_kernel(event);
	return 0;
}

static void release_sight(struct rprof_sight *sight)
{
	cpuhp_state_remove_instance(hotplug_state, &sight->hotplug);
	rprof_watch_unreserve(1);
}

static void release_sights(struct rprof_lookout *lookout)
{
	unsigned int i;

	for (i = 0; i < lookout->count; i++)
		release_sight(&lookout->sights[i]);
}

int rprof_lookout_widen(struct rprof_lookout *lookout)
{
	struct rprof_sight *sight;
	int err = lookout->count < RPROF_MAX_SIGHTS ? rprof_watch_reserve(1) : -ENOSPC;

	if (err)
		return err;
	sight = &lookout->sights[lookout->count];
	*sight = (struct rprof_sight){ .lookout = lookout };
	err = cpuhp_state_add_instance(hotplug_state, &sight->hotplug);
	if (err)
		rprof_watch_unreserve(1);
	else if (sight->error)
		release_sight(sight);
	else
		WRITE_ONCE(lookout->count, lookout->count + 1);
	return err ?: sight->error;
}

int rprof_lookout_open(struct rprof_lookout *lookout, unsigned int count)
{
	int err, i;

	lookout->cpus = alloc_percpu(struct rprof_lookout_cpu);
	if (!lookout->cpus)
		return -ENOMEM;
	for_each_possible_cpu(i) {
		struct rprof_lookout_cpu *cpu = per_cpu_ptr(lookout->cpus, i);

		cpu->lookout = lookout;
		cpu->after_switch = IRQ_WORK_INIT_HARD(after_switch);
		INIT_CSD(&cpu->call, answer_call, lookout);
	}

	do
		err = rprof_lookout_widen(lookout);
	while (!err && lookout->count < count);
	if (!err || (err == -ENOSPC && lookout->count))
		err = rprof_hooks_add(&switch_hook, 1, lookout);
	if (err) {
		release_sights(lookout);
		free_percpu(lookout->cpus);
		lookout->count = 0;
		return err;
	}
	on_each_cpu(aim_here, lookout, true);
	return 0;
}

void rprof_lookout_close(struct rprof_lookout *lookout)
{
	int i;

	release_sights(lookout);

	/* Every queued call has at least begun after this, and has ended after the grace period. */
	on_each_cpu(aim_here, lookout, true);
	synchronize_rcu();
	rprof_hooks_remove(&switch_hook, 1, lookout);
	for_each_possible_cpu(i)
		irq_work_sync(&per_cpu_ptr(lookout->cpus, i)->after_switch);
	free_percpu(lookout->cpus);
}

int __init rprof_lookouts_init(void)
{
	hotplug_state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "rprof:alloc", cpu_arrives,
						cpu_leaves);
	return min(hotplug_state, 0);
}

void rprof_lookouts_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
