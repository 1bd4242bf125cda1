// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The tick: a pinned hrtimer on each CPU.
 *
 * Each period has one tick, at a random time in it. So the rate is exact, and yet every instant is
 * as likely to be sampled as any other, whatever rhythm the target has.
 *
 * A perf cpu-clock event would cost a fifth more, and perf throttles those without a word.
 */
#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>
#include <linux/random.h>
#include <asm/irq_regs.h>

#include "hit/buffers.h"
#include "source/tick.h"

/*
 * While the kernel copies a page on write, starts to migrate it or merges it into a huge one, the
 * page is unmapped for a moment. A tick that meets such a page waits this long, and tries again.
 */
#define POSTPONE_NS (20 * NSEC_PER_USEC)
#define MAX_POSTPONEMENTS 3
/* Each wait is twice the last. A merge copies 2 MiB under the mmap lock, and gets 5 ms in all. */
#define MAX_POSTPONEMENTS_UNDER_LOCK 8

/* Some 10 us. A sample that takes less cannot starve its target at the highest rate. */
#define BRIEF_CYCLES 32768

struct tick_timer {
	struct hrtimer timer;
	const struct rprof_tick *owner;
	ktime_t period_end; /* of the period whose tick is to come */
	u64 random;
	unsigned int postponements;
};

static int hotplug_state __ro_after_init;

/* Knuth's generator for MMIX, whose upper half is good enough to hide any rhythm. */
static u32 draw(struct tick_timer *self)
{
	self->random = self->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return self->random >> 32;
}

/* Sets the next tick, no earlier than @resume. Returns how many periods go without one. */
static __always_inline u64 schedule_tick(struct tick_timer *self, ktime_t resume)
{
	const u32 period = self->owner->period;
	u64 skipped = 0;
	ktime_t due;

	if (unlikely(resume >= self->period_end + period))
		skipped = div_u64(resume - self->period_end, period);
	due = self->period_end + skipped * period;
	self->period_end = due + period;
	due += reciprocal_scale(draw(self), period);
	hrtimer_set_expires(&self->timer, max(due, resume));
	return skipped;
}

static bool may_postpone(const struct tick_timer *self)
{
	return likely(self->postponements < MAX_POSTPONEMENTS) ||
	       (self->postponements < MAX_POSTPONEMENTS_UNDER_LOCK && current->mm &&
		rwsem_is_locked(&current->mm->mmap_lock));
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct tick_timer *self = container_of(timer, struct tick_timer, timer);
	const struct rprof_source *source = &self->owner->source;
	struct pt_regs *regs = get_irq_regs();
	bool is_target, postponed = false;
	ktime_t resume = ktime_get();
	struct rprof_hit hit __uninitialized;
	u64 missed;

	is_target = rprof_hit_begin(&hit, source, current, regs);
	if (is_target) {
		hit.time_ns = resume;
		hit.may_postpone = may_postpone(self);
		hit.walker.interrupted = regs && user_mode(regs);
		source->ops->hit(&hit);
		postponed = hit.postponed;

		/* However deep the stack and high the rate, the target gets as long as this took. */
		if (unlikely(rprof_hit_end(&hit) > BRIEF_CYCLES))
			resume += 2 * (ktime_get() - resume);
	}

	if (postponed) {
		hrtimer_set_expires(timer, resume + (POSTPONE_NS << self->postponements++));
		return HRTIMER_RESTART;
	}

	missed = schedule_tick(self, resume);
	if (!is_target)
		missed = !!self->postponements;
	if (missed)
		this_cpu_add(source->sampler->cpus->losses[source->event].missed, missed);
	self->postponements = 0;
	return HRTIMER_RESTART;
}

/* The hotplug core calls these two on the CPU in question. */
static int start_timer(unsigned int nr, struct hlist_node *node)
{
	const struct rprof_tick *owner = container_of(node, struct rprof_tick, hotplug);
	struct tick_timer *timer = per_cpu_ptr(owner->timers, nr);

	timer->owner = owner;
	timer->postponements = 0;
	timer->period_end = ktime_get();
	timer->random = get_random_u64();
	hrtimer_setup(&timer->timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	schedule_tick(timer, timer->period_end);
	hrtimer_start_expires(&timer->timer, HRTIMER_MODE_ABS_PINNED_HARD);
	return 0;
}

static int stop_timer(unsigned int nr, struct hlist_node *node)
{
	const struct rprof_tick *owner = container_of(node, struct rprof_tick, hotplug);

	hrtimer_cancel(&per_cpu_ptr(owner->timers, nr)->timer);
	return 0;
}

int rprof_tick_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct rprof_tick *owner = container_of(source, struct rprof_tick, source);
	int err;

	owner->period = NSEC_PER_SEC / request->rate;
	owner->timers = alloc_percpu(struct tick_timer);
	if (!owner->timers)
		return -ENOMEM;

	err = cpuhp_state_add_instance(hotplug_state, &owner->hotplug);
	if (err)
		free_percpu(owner->timers);
	return err;
}

void rprof_tick_disarm(struct rprof_source *source)
{
	struct rprof_tick *owner = container_of(source, struct rprof_tick, source);

	cpuhp_state_remove_instance(hotplug_state, &owner->hotplug);
	free_percpu(owner->timers);
}

static void cpu_hit(struct rprof_hit *hit)
{
	rprof_sample(hit);
}

const struct rprof_source_ops rprof_cpu_ops = { RPROF_TICK_OPS(rprof_tick_arm), .hit = cpu_hit };

int __init rprof_tick_init(void)
{
	hotplug_state =
		cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "rprof:tick", start_timer, stop_timer);
	return min(hotplug_state, 0);
}

void rprof_tick_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
