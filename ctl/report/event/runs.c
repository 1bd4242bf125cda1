// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Shares the time that wall's threads have run among the ticks that met them.
 *
 * A tick is as likely to meet one instant as another, so ticks must weigh alike. If each weighed
 * the time since the one before, late code would get the time of early code. So a thread's ticks
 * are held for a while, and then get equal parts of its time.
 *
 * That needs several ticks. A program that spends a thread or a process on each request has many
 * that few ticks meet, or none. Those put their time and their ticks into one pool.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "report/collect/collector.h"
#include "report/event/runs.h"

/* With this many, the older half is written. */
#define MAX_HELD 32
/* A thread that seldom runs needs this long to gather a few. A collector that is killed loses them. */
#define HOLD_NS (10 * NSEC_PER_SEC)

/* A run is short if it is under both. */
#define SHORT_PERIODS 4
#define SHORT_NS (100 * NSEC_PER_MSEC)
/* Fewer short runs are no sample of anything, and each keeps its own time. */
#define MIN_POOLED 8

static const char *const wait_fields[RPROF_NR_WAITS][RPROF_NR_WAIT_FIELDS] = {
#define STATE(wait, word) { word },
#define BLOCKED(wait, word) { "blocked", word },
#include <rprof/wait_kinds.h>
};

void unseen_write(struct track *track, const struct unseen *unseen)
{
	const char *const *fields = wait_fields[unseen->wait];
	const struct capture_value values[] = { capture_name(fields[0]), capture_name(fields[1]) };
	struct collector *collector = track->collector;
	const __u64 mark = unseen->why;

	if (track->plan.has_conditions)
		return;
	context_state(collector, unseen->thread, NULL);
	capture_full_sample(collector->writer, &(struct capture_sample){
						       .event = track->index,
						       .thread = unseen->thread,
						       .stack = collector_mark(collector, mark),
						       .time_ns = unseen->time_ns,
						       .weight = unseen->weight,
						       .values = values,
						       .nr_values = ARRAY_SIZE(values),
					       });
	track->records++;
}

/* A tick that was not wanted takes its part too. */
static void spend(struct runs *runs, struct run *run, const struct note *tick, uint64_t time_ns,
		  uint64_t weight)
{
	if (weight && !tick->bare)
		track_write(runs->track, tick, time_ns, weight);
	run->ran_ns -= weight;
	run->written_ns += weight;
}

static void write_oldest(struct runs *runs, struct run *run, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		struct note *tick = &run->ticks[i];

		spend(runs, run, tick, tick->time_ns, run->ran_ns / (run->nr_ticks - i));
		note_release(i ? tick - 1 : &run->last);
	}
	run->last = run->ticks[count - 1];
	/* What it gets later is for time after it, when its request may be over. */
	note_unlabel(&run->last);
	run->nr_ticks -= count;
	memmove(run->ticks, run->ticks + count, run->nr_ticks * sizeof(*run->ticks));
}

static void thin_out(struct runs *runs, struct run *run)
{
	if (run->nr_ticks >= MAX_HELD)
		write_oldest(runs, run, run->nr_ticks - MAX_HELD / 2);
}

void run_tick(struct runs *runs, struct run *run, const struct note *tick)
{
	note_clone(array_push(run->ticks, run->nr_ticks, run->room), tick);
	thin_out(runs, run);
}

void run_settle(struct runs *runs, struct run *run, uint64_t time_ns)
{
	if (run->nr_ticks)
		write_oldest(runs, run, run->nr_ticks);
	else if (run->last.time_ns)
		spend(runs, run, &run->last, time_ns, run->ran_ns);
	else if (run->named && run->ran_ns)
		unseen_write(runs->track,
			     &(struct unseen){ RPROF_MARK_BETWEEN_TICKS, RPROF_WAIT_NONE,
					       run->thread, time_ns, run->ran_ns });
	run->written_ns += run->ran_ns;
	run->ran_ns = 0;
}

void run_free(struct run *run)
{
	while (run->nr_ticks)
		note_release(&run->ticks[--run->nr_ticks]);
	free(run->ticks);
	note_free(&run->last);
	*run = (struct run){};
}

static void pool_ended(struct runs *runs)
{
	struct run *pool = &runs->pool;

	for (size_t i = 0; i < runs->nr_ended; i++) {
		struct run *run = &runs->ended[i];

		pool->ran_ns += run->ran_ns;
		for (size_t j = 0; j < run->nr_ticks; j++)
			*array_push(pool->ticks, pool->nr_ticks, pool->room) = run->ticks[j];
		run->nr_ticks = 0;
		run_free(run);
	}
	runs->nr_ended = 0;
	thin_out(runs, pool);
}

static bool is_short(const struct runs *runs, const struct run *run)
{
	const uint64_t whole_ns = run->written_ns + run->ran_ns;

	return whole_ns < SHORT_NS &&
	       whole_ns * runs->track->plan.rate < SHORT_PERIODS * NSEC_PER_SEC;
}

void run_end(struct runs *runs, struct run *run, uint64_t time_ns)
{
	const bool has_ticks = run->nr_ticks || runs->pool.nr_ticks || runs->pool.last.time_ns;

	if (!is_short(runs, run)) {
		run_settle(runs, run, time_ns);
	} else if (!run->nr_ticks && !run->named && !run->last.time_ns) {
		/* Nothing shows whether it ran Ruby code, or is a thread of the VM's own. */
		runs->pool.ran_ns += run->ran_ns;
	} else {
		run->ended_ns = time_ns;
		array_append(runs->ended, runs->nr_ended, *run);
		*run = (struct run){};
		if (++runs->nr_short >= MIN_POOLED && has_ticks)
			pool_ended(runs);
	}
	run_free(run);
}

static void settle_ended(struct runs *runs)
{
	for (size_t i = 0; i < runs->nr_ended; i++) {
		run_settle(runs, &runs->ended[i], runs->ended[i].ended_ns);
		run_free(&runs->ended[i]);
	}
	runs->nr_ended = 0;
}

void runs_settle(struct runs *runs, uint64_t time_ns)
{
	settle_ended(runs);
	run_settle(runs, &runs->pool, time_ns);
}

/* The last instant, up to @time_ns, of which @run holds nothing. */
static uint64_t whole_until(const struct run *run, uint64_t time_ns)
{
	if (run->ended_ns && run->ended_ns <= time_ns)
		time_ns = run->ended_ns - 1;
	for (size_t i = 0; i < run->nr_ticks; i++)
		if (run->ticks[i].time_ns <= time_ns)
			time_ns = run->ticks[i].time_ns - 1;
	return time_ns;
}

static bool is_overdue(const struct runs *runs, uint64_t held_ns)
{
	return held_ns > (runs->track->collector->plan.watched ? 0 : HOLD_NS);
}

uint64_t run_catch_up(struct runs *runs, struct run *run, uint64_t time_ns)
{
	const uint64_t whole_ns = whole_until(run, time_ns);

	if (!is_overdue(runs, time_ns - whole_ns))
		return whole_ns;
	write_oldest(runs, run, run->nr_ticks);
	return time_ns;
}

uint64_t runs_catch_up(struct runs *runs, uint64_t time_ns)
{
	uint64_t whole_ns = run_catch_up(runs, &runs->pool, time_ns);
	const uint64_t pool_ns = whole_ns;

	for (size_t i = 0; i < runs->nr_ended; i++)
		whole_ns = whole_until(&runs->ended[i], whole_ns);
	if (!is_overdue(runs, time_ns - whole_ns))
		return whole_ns;
	settle_ended(runs);
	return pool_ns;
}
