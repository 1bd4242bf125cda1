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

/*
 * While the kernel copies a page on write, as it does all the time in a forked worker, the page is
 * unmapped for a moment. A tick that lands there waits this long; the Ruby stack stays as it is.
 */
#define POSTPONE_NS (20 * NSEC_PER_USEC)
#define MAX_POSTPONEMENTS 3

struct tick_timer {
	struct hrtimer timer;
	const struct cpu_source *owner;
	ktime_t due;
	unsigned int postponements;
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
	struct tick_timer *self = container_of(timer, struct tick_timer, timer);
	const struct rprof_source *source = &self->owner->source;
	struct pt_regs *regs = get_irq_regs();
	ktime_t resume = ktime_get();
	enum rprof_outcome outcome;
	u64 missed;

	if (!self->postponements)
		self->due = hrtimer_get_expires(timer);
	outcome = rprof_sample(source, regs,
			       regs && !user_mode(regs) && self->postponements < MAX_POSTPONEMENTS);

	/* However deep the stack and high the rate, the target gets as long as its sample took. */
	if (outcome != RPROF_NO_TARGET)
		resume += 2 * (ktime_get() - resume);

	if (outcome == RPROF_POSTPONED) {
		hrtimer_set_expires(timer, resume + (POSTPONE_NS << self->postponements++));
		return HRTIMER_RESTART;
	}

	hrtimer_set_expires(timer, self->due);
	missed = hrtimer_forward(timer, resume, self->owner->period) - 1;
	if (outcome == RPROF_NO_TARGET)
		missed = !!self->postponements;
	if (missed)
		this_cpu_add(source->session->cpus->losses[source->event].missed, missed);
	self->postponements = 0;
	return HRTIMER_RESTART;
}

/* The hotplug core calls these two on the CPU in question. */
static int start_timer(unsigned int nr, struct hlist_node *node)
{
	const struct cpu_source *cpu = container_of(node, struct cpu_source, hotplug);
	struct tick_timer *timer = per_cpu_ptr(cpu->timers, nr);

	timer->owner = cpu;
	timer->postponements = 0;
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
