// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sums one request's wall records.
 *
 * Waits are measured, but running time is known only by ticks. In one long run that is off by a
 * period at each end. In a hundred short runs between queries, the count of ticks is a matter of
 * luck, and may be off by many. So from the start of the first wait to the end of the last, the
 * clock says how long the thread ran, and the ticks only say on what.
 */
#include <math.h>
#include <sys/param.h>

#include "report/profile/profile.h"
#include "report/profile/timing.h"
#include "report/profile/wall.h"

/* Luck all but never keeps more ticks from a thread than this many, plus this many deviations. */
#define MISSED_TICKS 7
#define MISSED_DEVIATIONS 4
/* Over thirty years. No sum of a few shorter times overflows. */
#define MAX_SANE_NS (UINT64_MAX / 16)

const char *const cost_names[] = {
	[COST_CPU] = "CPU",	[COST_GC] = "GC",
	[COST_GVL] = "GVL",	[COST_LOCK] = "locks",
	[COST_IO] = "I/O",	[COST_SQL] = "SQL",
	[COST_SLEEP] = "sleep", [COST_PREEMPTED] = "preempted",
	[COST_OTHER] = "other",
};

struct piece piece_of(struct profile *profile, const struct capture_entry *entry)
{
	static const enum cost costs[NR_WALL_STATES] = {
		[WALL_CPU] = COST_CPU,	     [WALL_GC] = COST_GC,
		[WALL_GVL] = COST_GVL,	     [WALL_LOCK] = COST_LOCK,
		[WALL_IO] = COST_IO,	     [WALL_SLEEP] = COST_SLEEP,
		[WALL_BLOCKED] = COST_OTHER, [WALL_PREEMPTED] = COST_PREEMPTED,
	};
	const enum wall_state state = wall_state(profile, entry);
	struct piece piece = { .ns = entry->weight,
			       .node = entry->node,
			       .cost = costs[state],
			       .running = state == WALL_CPU || state == WALL_GC };

	if (entry->context && entry->context->sql.data) {
		piece.sql = entry->context->sql;
		piece.cost = COST_SQL;
	}
	return piece;
}

/*
 * At a dump or a stop, a thread's wait is written up to that instant. If no tick has met the thread
 * since it last ran, that time follows at the same instant, as a repeat of an old tick. The old
 * tick's request may have ended long ago.
 */
uint64_t piece_owner(struct last_wait *last, const struct capture_entry *entry,
		     const struct piece *piece)
{
	const uint64_t request = entry->context ? entry->context->request : 0;

	if (!piece->running)
		*last = (struct last_wait){ entry->time_ns, request };
	else if (last->end_ns && last->end_ns == entry->time_ns && last->request != request)
		return 0;
	return request;
}

static void add_tick(struct timing *timing, const struct piece *piece, uint64_t time_ns)
{
	if (!timing->nr_waits || time_ns <= timing->waits_from_ns)
		add_saturating(&timing->head_ns, piece->ns);
	else if (time_ns > timing->waits_to_ns)
		add_saturating(&timing->tail_ns, piece->ns);
	if (piece->cost == COST_SQL)
		add_saturating(&timing->sql_ran_ns, piece->ns);
	timing->nr_ticks += timing->nr_ticks < UINT32_MAX;
}

/* A wait comes after all the records so far, or, from an earlier interval, before them all. */
static void add_wait(struct timing *timing, uint64_t from_ns, uint64_t to_ns)
{
	const bool is_last = from_ns >= timing->last_ns, is_first = to_ns <= timing->first_ns;

	if (!timing->nr_waits) {
		timing->waits_from_ns = from_ns;
		timing->waits_to_ns = to_ns;
		if (!is_last) {
			timing->tail_ns = timing->head_ns;
			timing->head_ns = 0;
		}
	} else if (is_last) {
		timing->waits_to_ns = to_ns;
		timing->tail_ns = 0;
	} else if (is_first) {
		timing->waits_from_ns = from_ns;
		timing->head_ns = 0;
	}
	timing->disordered |= !is_first && !is_last &&
			      (timing->nr_waits < 2 || from_ns < timing->waits_from_ns ||
			       to_ns > timing->waits_to_ns);
	timing->nr_waits += timing->nr_waits < UINT32_MAX;
}

void timing_add(struct timing *timing, const struct piece *piece, uint64_t time_ns)
{
	const uint64_t from_ns = piece_start(piece, time_ns);
	const bool is_new = !timing->nr_ticks && !timing->nr_waits;

	if (piece->running)
		add_tick(timing, piece, time_ns);
	else
		add_wait(timing, from_ns, time_ns);
	add_saturating(&timing->costs[piece->cost], piece->ns);
	timing->first_ns = is_new ? from_ns : MIN(timing->first_ns, from_ns);
	timing->last_ns = MAX(timing->last_ns, time_ns);
}

static uint64_t sum_of(const uint64_t *parts, size_t count)
{
	uint64_t sum = 0;

	while (count--)
		add_saturating(&sum, parts[count]);
	return sum;
}

static uint64_t ran_of(const struct timing *timing)
{
	const uint64_t parts[] = { timing->costs[COST_CPU], timing->costs[COST_GC],
				   timing->sql_ran_ns };

	return sum_of(parts, ARRAY_SIZE(parts));
}

/* Shares @ns among the kinds of running, as the ticks do. */
static void set_ran(struct timing *timing, uint64_t ns)
{
	const uint64_t seen_ns = ran_of(timing);
	const double scale = seen_ns ? (double)ns / seen_ns : 1;
	const uint64_t gc_ns = MIN(ns, (uint64_t)(timing->costs[COST_GC] * scale));
	const uint64_t sql_ns = MIN(ns - gc_ns, (uint64_t)(timing->sql_ran_ns * scale));

	timing->costs[COST_CPU] = ns - gc_ns - sql_ns;
	timing->costs[COST_GC] = gc_ns;
	timing->costs[COST_SQL] += sql_ns - timing->sql_ran_ns;
	timing->sql_ran_ns = sql_ns;
	timing->tick_scale = scale;
}

/* Throttling makes ticks rarer, and heavier. */
static uint64_t tick_of(const struct timing *timing, uint64_t period_ns)
{
	return MAX(period_ns, timing->nr_ticks ? ran_of(timing) / timing->nr_ticks : 0);
}

/*
 * The run before the first wait, or after the last, whose outermost tick is @reach_ns from that
 * wait. It lasted at least that long, and seldom a period longer. What luck cannot explain stays.
 */
static uint64_t outer_run(uint64_t weight_ns, uint64_t reach_ns, uint64_t tick_ns)
{
	const uint64_t likely_ns = MIN(MAX(weight_ns, reach_ns), reach_ns + tick_ns);

	return MAX(likely_ns, weight_ns) - MIN(likely_ns, weight_ns) < tick_ns ? likely_ns :
										 weight_ns;
}

void timing_settle(struct timing *timing, uint64_t period_ns)
{
	const uint64_t sum_ns = sum_of(timing->costs, NR_COSTS), ran_ns = ran_of(timing);
	const uint64_t tick_ns = tick_of(timing, period_ns), waited_ns = sum_ns - ran_ns;
	const uint64_t span_ns = timing->waits_to_ns - timing->waits_from_ns;
	const uint64_t ticked_ns = ran_ns - timing->head_ns - timing->tail_ns;
	uint64_t between_ns = span_ns - waited_ns, outer_ns;

	timing->duration_ns = sum_ns;
	timing->tick_scale = 1;
	if (!timing->nr_waits || timing->disordered || span_ns < waited_ns ||
	    (sum_ns | tick_ns | timing->last_ns) > MAX_SANE_NS)
		return;

	outer_ns = outer_run(timing->head_ns, timing->waits_from_ns - timing->first_ns, tick_ns) +
		   outer_run(timing->tail_ns, timing->last_ns - timing->waits_to_ns, tick_ns);
	timing->duration_ns = span_ns + outer_ns;
	/* Records were lost, or the thread ran other fibers meanwhile. */
	if (between_ns > ticked_ns + (double)MISSED_TICKS * tick_ns +
				 MISSED_DEVIATIONS * sqrt((double)ticked_ns * tick_ns)) {
		timing->costs[COST_OTHER] += between_ns - ticked_ns;
		between_ns = ticked_ns;
	}
	if (outer_ns + between_ns != ran_ns)
		set_ran(timing, outer_ns + between_ns);
}

struct capture_span timing_widest(const struct timing *timing, uint64_t period_ns)
{
	const uint64_t slack_ns = TICK_GAP * MIN(tick_of(timing, period_ns), MAX_SANE_NS);
	struct capture_span span = { .start_ns = timing->first_ns - MIN(slack_ns, timing->first_ns),
				     .end_ns = timing->last_ns };

	add_saturating(&span.end_ns, slack_ns);
	return span;
}
