// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The event wall. The module notes each tick and each context switch of a thread, and this gives
 * every nanosecond between two of its notes to a wait, or to the thread's run.
 */
#include <stdlib.h>

#include "control/collect/collector.h"
#include "control/event/runs.h"
#include "control/event/sleepers.h"
#include "lib/array.h"
#include "lib/compare.h"

struct timeline {
	uint32_t tid, cookie;
	uint32_t sequence; /* its context switches so far */
	uint64_t since_ns; /* all time before this is written, or in the run */
	struct run run;

	bool off;
	uint64_t began_ns; /* of the wait under way */
	struct note wait, if_queued;
	bool may_be_queued;
	uint64_t queued_ns; /* when it was, if that was before its stack came */
	UT_hash_handle hh;

	uint64_t sleeper[2]; /* cookie and Ruby thread, while it may be queued */
	UT_hash_handle sleeper_hh;
};

struct wall {
	struct timeline *timelines, *sleepers;
	struct runs runs;
	struct walker *walker;
};

static const struct filter_field fields[RPROF_NR_WAIT_FIELDS] = { { .name = "state" },
								  { .name = "wait" } };

/* Its stack comes when the wait ends, or from a look at the thread. */
static bool is_deferred(const struct timeline *line)
{
	return line->off && line->wait.role == RPROF_ROLE_DEFERRED;
}

static void write_wait(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	const struct note *wait = &line->wait;
	const uint64_t weight = time_ns - line->since_ns;

	/* The start of a wait that is not long enough yet is kept for when it is. */
	if (time_ns - line->began_ns < recorder->event->slower_than_ns)
		return;
	line->since_ns = time_ns;
	if (!wait->bare) {
		recorder_write(recorder, wait, time_ns, weight);
	} else if (is_deferred(line) && wait->weight < RPROF_NR_WAITS) {
		const uint32_t thread =
			collector_thread(recorder->collector, wait, (struct capture_text){});

		unseen_write(recorder, &(struct unseen){ RPROF_MARK_OVER_BUDGET, wait->weight,
							 thread, time_ns, weight });
	}
}

static void advance(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	if (time_ns <= line->since_ns)
		return;
	if (line->off) {
		write_wait(recorder, line, time_ns);
	} else {
		if (!recorder->event->slower_than_ns)
			line->run.ran_ns += time_ns - line->since_ns;
		line->since_ns = time_ns;
	}
}

static void forget_sleeper(struct wall *wall, struct timeline *line)
{
	if (line->may_be_queued)
		HASH_DELETE(sleeper_hh, wall->sleepers, line);
	line->may_be_queued = false;
}

static void forget(struct wall *wall, struct timeline *line)
{
	forget_sleeper(wall, line);
	HASH_DEL(wall->timelines, line);
	run_free(&line->run);
	note_free(&line->wait);
	note_free(&line->if_queued);
	free(line);
}

static void set_wait(struct timeline *line, const struct note *note)
{
	note_copy(&line->wait, note);
	if (!note->bare) {
		line->run.named = true;
		line->run.thread = note->thread;
	}
}

static void begin_wait(struct timeline *line, const struct note *note, uint64_t time_ns)
{
	set_wait(line, note);
	line->began_ns = time_ns;
	line->since_ns = time_ns;
	line->queued_ns = 0;
}

static void add_sleeper(struct wall *wall, struct timeline *line, const struct note *note)
{
	line->may_be_queued = true;
	line->sleeper[0] = note->cookie;
	line->sleeper[1] = note->key;
	HASH_ADD(sleeper_hh, wall->sleepers, sleeper, sizeof(line->sleeper), line);
}

static void join_queue(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	advance(recorder, line, time_ns);
	begin_wait(line, &line->if_queued, time_ns > line->since_ns ? time_ns : line->since_ns);
}

static void take_queued(struct recorder *recorder, const struct note *note)
{
	const uint64_t key[2] = { note->cookie, note->key };
	struct wall *wall = recorder->state;
	struct timeline *line;

	HASH_FIND(sleeper_hh, wall->sleepers, key, sizeof(key), line);
	if (!line)
		return;
	if (is_deferred(line))
		line->queued_ns = note->time_ns;
	else
		join_queue(recorder, line, note->time_ns);
	forget_sleeper(wall, line);
}

static bool is_of_wait(const struct timeline *line, const struct note *note)
{
	return line && line->off && line->sequence == note->sequence;
}

static void take_if_queued(struct recorder *recorder, struct timeline *line,
			   const struct note *note)
{
	if (!is_of_wait(line, note) || line->may_be_queued)
		return;
	note_copy(&line->if_queued, note);
	if (line->queued_ns)
		join_queue(recorder, line, line->queued_ns);
	else
		add_sleeper(recorder->state, line, note);
}

/* The stack of a wait that is under way. Both the module and a look at the thread may bring it. */
static void take_stack(struct wall *wall, struct timeline *line, const struct note *note)
{
	if (!is_deferred(line))
		return;
	forget_sleeper(wall, line);
	set_wait(line, note);
}

static bool begins_wait(const struct note *note)
{
	return note->role == RPROF_ROLE_BEGIN || note->role == RPROF_ROLE_DEFERRED;
}

static bool is_tick(const struct note *note)
{
	return note->role == RPROF_ROLE_POINT || note->role == RPROF_ROLE_EXITING;
}

/* Whether no note of this thread is missing. A thread counts a switch as it leaves. */
static bool follows(const struct timeline *line, const struct note *note)
{
	return line->off == (note->role == RPROF_ROLE_END) &&
	       note->sequence == line->sequence + begins_wait(note);
}

static void take_step(struct recorder *recorder, struct timeline *line, const struct note *note)
{
	struct wall *wall = recorder->state;

	forget_sleeper(wall, line);
	line->sequence = note->sequence;
	line->since_ns = note->time_ns;
	line->off = begins_wait(note);

	/* Ruby keeps a native thread for the next Ruby thread, which must not get this one's time. */
	if (note->role == RPROF_ROLE_EXIT || (note->role == RPROF_ROLE_BEGIN && !note->key))
		run_end(&wall->runs, &line->run, note->time_ns);

	if (line->off)
		begin_wait(line, note, note->time_ns);
	if (note->role == RPROF_ROLE_DEFERRED)
		add_sleeper(wall, line, note);
	else if (is_tick(note) && !recorder->event->slower_than_ns)
		run_tick(&wall->runs, &line->run, note);
	else if (note->role == RPROF_ROLE_EXIT)
		forget(wall, line);
}

static struct timeline *find_line(const struct wall *wall, uint32_t tid)
{
	struct timeline *line;

	HASH_FIND(hh, wall->timelines, &tid, sizeof(tid), line);
	return line;
}

static void take(struct recorder *recorder, struct note *note)
{
	struct wall *wall = recorder->state;
	const uint64_t start = recorder->collector->targets->roster.started_ns;
	struct timeline *line = find_line(wall, note->tid);

	/* Looking at the threads took a while, and their times are to begin together. */
	if (note->time_ns < start)
		note->time_ns = start;

	if (line && line->cookie != note->cookie) {
		run_end(&wall->runs, &line->run, line->since_ns);
		forget(wall, line);
		line = NULL;
	}

	if (!line && note->role == RPROF_ROLE_EXITING)
		return;
	if (note->role == RPROF_ROLE_QUEUED) {
		take_queued(recorder, note);
	} else if (note->role == RPROF_ROLE_IF_QUEUED) {
		take_if_queued(recorder, line, note);
	} else if (note->role == RPROF_ROLE_BEGIN && is_of_wait(line, note)) {
		take_stack(wall, line, note);
	} else if (!line) {
		line = xzalloc(sizeof(*line));
		*line = (struct timeline){ note->tid, note->cookie, .wait.bare = true };
		HASH_ADD(hh, wall->timelines, tid, sizeof(line->tid), line);
		take_step(recorder, line, note);
	} else if (!note->surveyed) {
		if (follows(line, note))
			advance(recorder, line, note->time_ns);
		else if (line->off && !line->wait.bare && !line->wait.surveyed)
			recorder->unfinished++;
		take_step(recorder, line, note);
	}
}

static uint64_t catch_up(struct recorder *recorder, uint64_t time_ns)
{
	struct wall *wall = recorder->state;
	uint64_t whole_ns = runs_catch_up(&wall->runs, time_ns);

	for (struct timeline *line = wall->timelines; line; line = line->hh.next) {
		const uint64_t own_ns = run_catch_up(&wall->runs, &line->run, time_ns);

		if (own_ns < whole_ns)
			whole_ns = own_ns;
	}
	return whole_ns;
}

static bool lacks_stack(const struct recorder *recorder, uint32_t tid)
{
	const struct timeline *line = find_line(recorder->state, tid);

	return line && is_deferred(line);
}

/* Looks once at each process that has a wait without a stack. */
static void fetch_stacks(struct recorder *recorder)
{
	const struct roster *roster = &recorder->collector->targets->roster;
	struct wall *wall = recorder->state;
	uint32_t *cookies = NULL;
	size_t count = 0;

	for (const struct timeline *line = wall->timelines; line; line = line->hh.next)
		if (is_deferred(line))
			array_append(cookies, count, line->cookie);
	if (!count)
		return;
	qsort(cookies, count, sizeof(*cookies), by_u32);
	for (const struct member *member = roster->members; member; member = member->hh.next)
		if (bsearch(&member->cookie, cookies, count, sizeof(*cookies), by_u32))
			sleepers_revisit(recorder, member, wall->walker, lacks_stack);
	free(cookies);
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	struct wall *wall = recorder->state;
	struct timeline *line, *next;

	fetch_stacks(recorder);
	HASH_ITER(hh, wall->timelines, line, next) {
		/* When two threads end a process at once, the module can miss one's exit. */
		if (roster_has(&recorder->collector->targets->roster, line->cookie)) {
			advance(recorder, line, time_ns);
			run_settle(&wall->runs, &line->run, time_ns);
		} else {
			run_end(&wall->runs, &line->run, line->since_ns);
			forget(wall, line);
		}
	}
	runs_settle(&wall->runs, time_ns);
	if (last && recorder->unfinished)
		capture_lost(recorder->collector->writer, recorder->event->index, time_ns,
			     recorder->unfinished, "the ring was full when the wait ended");
}

static int arm(struct recorder *recorder, struct error *err)
{
	const struct source tick = { RPROF_SOURCE_WALL_TICK, .rate = recorder->event->rate };
	struct wall *wall = xzalloc(sizeof(*wall));
	int ret;

	wall->walker = walker_new(recorder->collector->stacks, false);
	wall->runs.recorder = recorder;
	recorder->state = wall;
	ret = recorder_arm(recorder, &(struct source){ .type = RPROF_SOURCE_SWITCH }) ?:
		      recorder_arm(recorder, &tick);
	if (ret)
		return fail(err, "wall: cannot hook the scheduler: %s",
			    link_why(recorder->link, ret));
	return 0;
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	const struct wall *wall = recorder->state;

	if (!rprof_knows_waits(&member->ruby.vm.layout))
		return fail(
			err,
			"the layout of pid %d lacks a thread's state, so its waits cannot be told apart; use -e cpu",
			member->ruby.pid);
	return sleepers_note(recorder, member, wall->walker, err);
}

static void release(struct recorder *recorder)
{
	struct wall *wall = recorder->state;

	while (wall->timelines)
		forget(wall, wall->timelines);
	runs_free(&wall->runs);
	walker_free(wall->walker);
	free(wall);
}

static const char *support(const struct ruby *ruby)
{
	return rprof_knows_waits(&ruby->vm.layout) ? "works" :
						     "no: this layout lacks a thread's state";
}

const struct event_type wall_event = {
	.name = "wall",
	.ticks = true,
	.lasts = true,
	EVENT_FIELDS(fields),
	.arm = arm,
	.tend = tend,
	.take = take,
	.takes_points = true,
	.catch_up = catch_up,
	.settle = settle,
	.release = release,
	.support = support,
};
