// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The cpu tick: a pinned hrtimer on each CPU.
 *
 * A perf cpu-clock event would cost a fifth more, and perf throttles those without a word.
 */
#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>
#include <asm/irq_regs.h>

#include "sample.h"
#include "session.h"
#include "source/source.h"

struct tick_timer {
	struct hrtimer timer;
	const struct cpu_source *owner;
};

struct cpu_source {
	struct rprof_source source;
	ktime_t period;
	struct tick_timer __percpu *timers;
	struct hlist_node hotplug;
};

static int hotplug_state __ro_after_init;

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	const struct cpu_source *cpu = container_of(timer, struct tick_timer, timer)->owner;
	const struct rprof_source *source = &cpu->source;
	ktime_t start = ktime_get(), end;
	u64 periods;

	if (!rprof_sample(source, get_irq_regs())) {
		hrtimer_forward(timer, start, cpu->period);
		return HRTIMER_RESTART;
	}

	/* However deep the stack and high the rate, the target gets as long as its sample took. */
	end = ktime_get();
	periods = hrtimer_forward(timer, end + (end - start), cpu->period);
	if (periods > 1)
		this_cpu_add(source->session->cpus->losses[source->event].missed, periods - 1);
	return HRTIMER_RESTART;
}

/* The hotplug core calls these two on the CPU in question. */
static int start_timer(unsigned int nr, struct hlist_node *node)
{
	const struct cpu_source *cpu = container_of(node, struct cpu_source, hotplug);
	struct tick_timer *timer = per_cpu_ptr(cpu->timers, nr);

	timer->owner = cpu;
	hrtimer_init(&timer->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->timer.function = tick;
	hrtimer_start(&timer->timer, cpu->period, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int stop_timer(unsigned int nr, struct hlist_node *node)
{
	const struct cpu_source *cpu = container_of(node, struct cpu_source, hotplug);

	hrtimer_cancel(&per_cpu_ptr(cpu->timers, nr)->timer);
	return 0;
}

static int cpu_arm(struct rprof_source *source, struct genl_info *info)
{
	struct cpu_source *cpu = container_of(source, struct cpu_source, source);
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_RATE))
		return -EINVAL;
	cpu->period = NSEC_PER_SEC / nla_get_u32(info->attrs[RPROF_ATTR_RATE]);
	cpu->timers = alloc_percpu(struct tick_timer);
	if (!cpu->timers)
		return -ENOMEM;

	err = cpuhp_state_add_instance(hotplug_state, &cpu->hotplug);
	if (err)
		free_percpu(cpu->timers);
	return err;
}

static void cpu_disarm(struct rprof_source *source)
{
	struct cpu_source *cpu = container_of(source, struct cpu_source, source);

	cpuhp_state_remove_instance(hotplug_state, &cpu->hotplug);
	free_percpu(cpu->timers);
}

const struct rprof_source_ops rprof_cpu_ops = {
	.size = sizeof(struct cpu_source),
	.interrupts = true,
	.arm = cpu_arm,
	.disarm = cpu_disarm,
};

int __init rprof_cpu_init(void)
{
	hotplug_state =
		cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "rprof:tick", start_timer, stop_timer);
	return min(hotplug_state, 0);
}

void rprof_cpu_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
