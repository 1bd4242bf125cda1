// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looks once a second at what a session costs its targets, and at whether anyone still listens.
 *
 * A hit is billed its handler's time and the price of its trap, but not the timer's interrupt or
 * the collector's work. An event stays throttled until a second in which all its hits would fit.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <net/genetlink.h>

#include "hit/buffers.h"
#include "session.h"
#include "sources.h"

static unsigned int patience = 60;
module_param(patience, uint, 0644);
MODULE_PARM_DESC(patience,
		 "Seconds of hits after which a silent collector loses its probes; 0 for never");

/* What the events that are armed took since the last look, in cycles. */
struct bill {
	u64 window;
	unsigned long events;
	bool any_hits;
	u64 traps[RPROF_MAX_EVENTS];
	u64 taken[RPROF_MAX_EVENTS]; /* traps and handlers */
};

static void read_meters(struct rprof_session *session, u32 event, u64 trap, struct bill *bill)
{
	struct rprof_governor *governor = &session->governor;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct rprof_usage *live =
			&per_cpu_ptr(session->sampler.cpus, cpu)->meters[event].usage;
		const struct rprof_usage now = {
			.hits = READ_ONCE(live->hits),
			.spent = READ_ONCE(live->spent),
			.paced = READ_ONCE(live->paced),
			.skipped = READ_ONCE(live->skipped),
		};
		const size_t at = event * nr_cpu_ids + cpu;
		struct rprof_usage *then = &governor->usages[at];
		struct rprof_load *load = &governor->loads[at];

		*load = rprof_load_between(then, &now, trap, governor->paces[event]);
		bill->taken[event] += load->fixed + load->flexible;
		bill->traps[event] += (now.hits - then->hits) * trap;
		bill->any_hits |= now.hits != then->hits;
		*then = now;
	}
}

static void read_exempt_meters(struct rprof_session *session, struct bill *bill)
{
	u64 hits = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		hits += READ_ONCE(per_cpu_ptr(session->sampler.cpus, cpu)->exempt_meter.usage.hits);
	bill->any_hits |= hits != session->governor.exempt_hits;
	session->governor.exempt_hits = hits;
}

static void draw_up(struct rprof_session *session, struct bill *bill)
{
	struct rprof_governor *governor = &session->governor;
	u32 event, trap_ns[RPROF_MAX_EVENTS] = {};
	const struct rprof_source *source;
	const u64 ns = ktime_get_ns() - governor->looked_ns;
	const s64 cycles = rprof_cycles() - governor->looked_cycles;

	/* The last look may have been on a CPU whose counter differs, so that is second best. */
	bill->window = rprof_cycles_in(ns) ?: max_t(s64, cycles, 0);
	governor->looked_ns += ns;
	governor->looked_cycles += cycles;

	list_for_each_entry(source, &session->sources, node) {
		bill->events |= BIT(source->event);
		trap_ns[source->event] = max(trap_ns[source->event], source->trap_ns);
	}
	memset(governor->loads, 0, fls(bill->events) * nr_cpu_ids * sizeof(*governor->loads));
	for_each_set_bit(event, &bill->events, RPROF_MAX_EVENTS)
		read_meters(session, event, div64_u64(trap_ns[event] * bill->window, ns), bill);
	read_exempt_meters(session, bill);
}

static u64 allowance(const struct rprof_governor *governor, const struct bill *bill)
{
	return bill->window * governor->budget.percent / 100;
}

/* Holds @count events, from @first on, to one budget. Returns whether that takes a pace. */
static bool judge(struct rprof_session *session, const struct bill *bill, u32 first, u32 count)
{
	struct rprof_governor *governor = &session->governor;
	const struct rprof_load *loads = &governor->loads[first * nr_cpu_ids];
	const size_t nr_loads = count * nr_cpu_ids;
	const u32 pace = rprof_pace_for(loads, nr_loads, allowance(governor, bill), bill->window);
	u64 total = 0;
	size_t i;
	int cpu;

	for (i = first; i < first + count; i++)
		total += bill->taken[i];

	for (i = first; i < first + count; i++) {
		struct rprof_ruling *ruling = &governor->rulings.events[i];

		if (pace == governor->paces[i])
			continue;
		governor->paces[i] = pace;
		if (!ruling->percent) {
			ruling->percent = DIV_ROUND_UP(100 * total, bill->window);
			ruling->shared = count > 1;
		}
		for_each_possible_cpu(cpu)
			WRITE_ONCE(per_cpu_ptr(session->sampler.cpus, cpu)->meters[i].pace, pace);
	}
	return pace;
}

/* A hit that is skipped still traps. Only removing its probe saves that, and ends the count too. */
static void remove_costliest(struct rprof_session *session, const struct bill *bill)
{
	struct rprof_governor *governor = &session->governor;
	u32 event, worst = 0;
	u64 traps = 0;

	for_each_set_bit(event, &bill->events, RPROF_MAX_EVENTS) {
		traps += bill->traps[event];
		if (bill->traps[event] > bill->traps[worst])
			worst = event;
	}
	if (traps > allowance(governor, bill)) {
		rprof_sources_disarm(session, BIT(worst));
		governor->rulings.events[worst].removed = true;
	}
}

static void enforce(struct rprof_session *session, const struct bill *bill)
{
	struct rprof_governor *governor = &session->governor;
	const u32 count = fls(bill->events);
	u32 event;

	if (!governor->budget.percent || !bill->window)
		return;
	if (governor->budget.strict) {
		judge(session, bill, 0, count);
		remove_costliest(session, bill);
	} else if (governor->sharing ||
		   rprof_must_share(bill->taken, count, allowance(governor, bill))) {
		governor->sharing = judge(session, bill, 0, count);
	} else {
		for_each_set_bit(event, &bill->events, RPROF_MAX_EVENTS)
			judge(session, bill, event, 1);
	}
}

/* Only seconds with hits count, so a session outlasts a Ctrl-Z that stops its command too. */
static bool is_abandoned(struct rprof_session *session, const struct bill *bill)
{
	struct rprof_governor *governor = &session->governor;
	const unsigned int limit = READ_ONCE(patience);

	if (governor->requests != session->sampler.requests)
		governor->unheard = 0;
	else
		governor->unheard += bill->any_hits;
	governor->requests = session->sampler.requests;
	return limit && governor->unheard >= limit;
}

static void look(struct work_struct *work)
{
	struct rprof_session *session =
		container_of(work, struct rprof_session, governor.work.work);
	struct bill bill = {};

	mutex_lock(&session->lock);
	draw_up(session, &bill);
	if (is_abandoned(session, &bill)) {
		rprof_sources_disarm(session, RPROF_ALL_EVENTS);
		session->governor.rulings.abandoned_ns = ktime_get_ns();
	} else {
		enforce(session, &bill);
		queue_delayed_work(system_dfl_wq, &session->governor.work, HZ);
	}
	mutex_unlock(&session->lock);
}

int rprof_governor_start(struct rprof_session *session)
{
	struct rprof_governor *governor = &session->governor;
	const size_t count = RPROF_MAX_EVENTS * nr_cpu_ids;

	INIT_DELAYED_WORK(&governor->work, look);
	governor->usages = kvcalloc(count, sizeof(*governor->usages), GFP_KERNEL);
	governor->loads = kvcalloc(count, sizeof(*governor->loads), GFP_KERNEL);
	if (!governor->usages || !governor->loads)
		return -ENOMEM;
	governor->looked_ns = ktime_get_ns();
	governor->looked_cycles = rprof_cycles();
	queue_delayed_work(system_dfl_wq, &governor->work, HZ);
	return 0;
}

void rprof_governor_stop(struct rprof_session *session)
{
	if (session->governor.loads)
		cancel_delayed_work_sync(&session->governor.work);
	kvfree(session->governor.usages);
	kvfree(session->governor.loads);
}

int rprof_governor_budget(struct rprof_session *session, struct genl_info *info)
{
	struct rprof_budget budget;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_BUDGET))
		return -EINVAL;
	if (session->governor.budget.percent || !list_empty(&session->sources)) {
		GENL_SET_ERR_MSG(info, "a budget is set once, before any probe");
		return -EEXIST;
	}
	nla_memcpy(&budget, info->attrs[RPROF_ATTR_BUDGET], sizeof(budget));
	if (!budget.percent || budget.percent >= 100) {
		GENL_SET_ERR_MSG(info, "a budget is from 1 to 99 percent");
		return -ERANGE;
	}
	for (int trap = 0; trap < RPROF_NR_TRAPS; trap++)
		budget.trap_ns[trap] = min_t(u32, budget.trap_ns[trap], RPROF_MAX_TRAP_NS);
	if (budget.strict)
		budget.exempt = 0;
	session->governor.budget = budget;
	return 0;
}
