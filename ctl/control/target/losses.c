// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sets the module's budget, and tells the capture and the user what the module did not record. */
#include <stdlib.h>

#include "control/link/trial.h"
#include "control/target/losses.h"

/* What each event may take of one CPU, unless --max-overhead says otherwise. */
#define DEFAULT_PERCENT 50
/* A timer is late now and then on any machine. More than this is worth a line at the end. */
#define MISSED_PERCENT 2

static void set_prices(struct rprof_budget *budget, const struct event_type *type)
{
	/* Few programs get wall's uprobe, so only a limit that the user has set is worth a trial. */
	const bool parks = type == &wall_event && budget->strict;
	const bool needed[RPROF_NR_TRAPS] = {
		[RPROF_TRAP_KPROBE] = type == &kprobe_event,
		[RPROF_TRAP_EMULATED] = type->arm_ruby || type == &method_event || parks,
		[RPROF_TRAP_STEPPED] = type->arm_ruby || type == &method_event || parks,
		[RPROF_TRAP_WATCHPOINT] = type->watches || type == &alloc_event,
	};

	for (int trap = 0; trap < RPROF_NR_TRAPS; trap++)
		if (needed[trap])
			budget->trap_ns[trap] = trial_price(trap);
}

int losses_set_budget(struct link *link, const struct config *config, struct error *err)
{
	struct rprof_budget budget = {
		.percent = config->max_overhead ?: DEFAULT_PERCENT,
		.strict = !!config->max_overhead,
	};
	int ret;

	if (config->max_overhead == ANY_OVERHEAD)
		return 0;
	for (uint32_t i = 0; i < config->nr_events; i++) {
		const struct event *event = &config->events[i];

		budget.exempt |= (uint32_t)event->has_own_rate << i;
		if (budget.strict || !event->has_own_rate)
			set_prices(&budget, event->type);
	}
	ret = link_budget(link, &budget);
	return ret ? fail(err, "cannot set the budget: %s", link_why(link, ret)) : 0;
}

static const char *remedy(const struct event *event)
{
	if (event->type == &alloc_event)
		return "raise -c";
	if (event->type == &malloc_event)
		return "record fewer processes";
	if (event->type == &cpu_event)
		return "lower -F";
	return "choose a rarer event";
}

static void explain(struct recorder *recorder, const struct rprof_counters *counters)
{
	const uint32_t budget = recorder->rig->config->max_overhead;
	const struct event *event = recorder->event;
	const struct rprof_ruling *ruling = &counters->rulings.events[event->index];
	const bool throttled = counters->events[event->index].throttled;

	if (throttled && event->type->weighs_bytes)
		recorder_notice(
			recorder,
			"throttled, as the session took %u%% of a CPU; it makes fewer records, which stand for more bytes each; for all of them, use --max-overhead %d",
			ruling->percent, ANY_OVERHEAD);
	else if (throttled && budget)
		recorder_notice(
			recorder,
			"throttled, as the session took %u%% of a CPU; the hits that it skips count as lost; %s, or raise --max-overhead from %u",
			ruling->percent, remedy(event), budget);
	else if (throttled)
		recorder_notice(
			recorder,
			"throttled, as %s took %u%% of a CPU; the hits that it skips count as lost; %s, or record them all with --max-overhead %d",
			ruling->shared ? "the session" : "it", ruling->percent, remedy(event),
			ANY_OVERHEAD);
	if (counters->lapsed >> event->index & 1)
		recorder_notice(
			recorder,
			"was blind for a moment, to free a debug register while all four were in use; what happened then is not counted; leave out one method: event");
	if (counters->evicted >> event->index & 1)
		recorder_notice(
			recorder,
			"another event needed a debug register that it had for YJIT's code, so from now on some calls are not seen");
	if (ruling->removed)
		recorder_notice(
			recorder,
			"removed, as its traps alone took over %u%% of a CPU; later hits are neither recorded nor counted; %s, or raise --max-overhead",
			budget, remedy(event));
}

static void write_lost(const struct recorder *recorder, uint64_t known, uint64_t now,
		       const char *reason)
{
	if (now > known)
		feed_order(&recorder->rig->feed, RPROF_ORDER_LOST,
			   &(struct rprof_order){ recorder->event->index, .time_ns = now_ns(),
						  now - known },
			   reason, -1);
}

void losses_note(struct recorder *recorder, const struct rprof_counters *counters)
{
	struct rprof_losses now = counters->events[recorder->event->index];
	struct rprof_losses *known = &recorder->losses;

	explain(recorder, counters);
	if (recorder->event->type->weighs_bytes)
		now.throttled = 0;
	write_lost(recorder, known->ring_full, now.ring_full, "the ring was full");
	write_lost(recorder, known->nested, now.nested, "it fired inside another handler");
	write_lost(recorder, known->throttled, now.throttled, "it was throttled");
	*known = now;
}

char *losses_describe_missed(const struct recorder *recorder)
{
	const struct event_type *type = recorder->event->type;
	const unsigned long long missed = recorder->losses.missed;

	/* The ticks of wall share all the time that was run, however few they are. */
	if (type == &cpu_event && missed * 100 > recorder->tally->records * MISSED_PERCENT)
		return xasprintf(
			"missed %llu ticks, so times are too low by that many periods; lower -F",
			missed);
	if (type->missed && missed)
		return xasprintf("%llu %s", missed, type->missed);
	if (!type->ticks && missed)
		return xasprintf(
			"the kernel skipped %llu hits, in any process, that came inside another kprobe",
			missed);
	return NULL;
}

static void write_notice(struct rig *rig, uint32_t event, uint64_t time_ns, char *text)
{
	if (text)
		feed_notice(&rig->feed, event, time_ns, text);
	free(text);
}

void losses_conclude(const struct recorder *recorders, const struct rprof_counters *counters,
		     uint64_t end_ns)
{
	struct rig *rig = recorders->rig;
	const struct config *config = rig->config;

	/* A stream is not kept, and its user is told as the session ends. */
	if (config->stream)
		return;
	for (uint32_t i = 0; i < config->nr_events; i++)
		write_notice(rig, i, end_ns, losses_describe_missed(&recorders[i]));
	if (counters->unfollowed)
		write_notice(rig, SESSION_WIDE, end_ns,
			     xasprintf(UNFOLLOWED, counters->unfollowed));
}

uint64_t losses_total(const struct rprof_losses *losses)
{
	return losses->ring_full + losses->nested + losses->throttled;
}
