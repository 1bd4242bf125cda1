// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The event wall. The module notes each tick and each context switch of a thread, and this gives
 * every nanosecond between two of its notes to a wait, or to the thread's run.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "lib/compare.h"
#include "lib/hash.h"
#include "report/collect/query.h"
#include "report/event/parked.h"
#include "report/event/runs.h"
#include "report/event/treatments.h"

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
	struct parked parked;
	struct timeline *last; /* that was asked for, or NULL */
};

/* Its stack comes when the wait ends, or from a look at the thread. */
static bool is_deferred(const struct timeline *line)
{
	return line->off && line->wait.role == RPROF_ROLE_DEFERRED;
}

/*
 * A wait whose stack never came keeps its time, under an unknown frame. That of a native thread
 * that runs no Ruby thread is left out, so such a thread counts only while it is on a CPU.
 */
static void write_wait(struct track *track, struct timeline *line, uint64_t time_ns)
{
	const struct note *wait = &line->wait;
	const uint64_t weight = time_ns - line->since_ns;

	/* The start of a wait that is not long enough yet is kept for when it is. */
	if (time_ns - line->began_ns < track->plan.slower_than_ns)
		return;
	line->since_ns = time_ns;
	if (!wait->bare) {
		track_write(track, wait, time_ns, weight);
	} else if (is_deferred(line) && wait->weight < RPROF_NR_WAITS) {
		const uint32_t thread =
			collector_thread(track->collector, wait, (struct capture_text){});

		unseen_write(track, &(struct unseen){ RPROF_MARK_OVER_BUDGET, wait->weight, thread,
						      time_ns, weight });
	}
}

static void advance(struct track *track, struct timeline *line, uint64_t time_ns)
{
	if (time_ns <= line->since_ns)
		return;
	if (line->off) {
		write_wait(track, line, time_ns);
	} else {
		if (!track->plan.slower_than_ns)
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
	wall->last = NULL;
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

static void join_queue(struct track *track, struct timeline *line, uint64_t time_ns)
{
	advance(track, line, time_ns);
	begin_wait(line, &line->if_queued, MAX(time_ns, line->since_ns));
}

static void take_queued(struct track *track, const struct note *note)
{
	const uint64_t key[2] = { note->cookie, note->key };
	struct wall *wall = track->state;
	struct timeline *line;

	HASH_FIND(sleeper_hh, wall->sleepers, key, sizeof(key), line);
	if (!line)
		return;
	if (is_deferred(line))
		line->queued_ns = note->time_ns;
	else
		join_queue(track, line, note->time_ns);
	forget_sleeper(wall, line);
}

static bool is_of_wait(const struct timeline *line, const struct note *note)
{
	return line && line->off && line->sequence == note->sequence;
}

static void take_if_queued(struct track *track, struct timeline *line, const struct note *note)
{
	if (!is_of_wait(line, note) || line->may_be_queued)
		return;
	note_copy(&line->if_queued, note);
	if (line->queued_ns)
		join_queue(track, line, line->queued_ns);
	else
		add_sleeper(track->state, line, note);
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

static void take_step(struct track *track, struct timeline *line, const struct note *note)
{
	struct wall *wall = track->state;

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
	else if (is_tick(note) && !track->plan.slower_than_ns)
		run_tick(&wall->runs, &line->run, note);
	else if (note->role == RPROF_ROLE_EXIT)
		forget(wall, line);
}

/* A fiber that was found parked has been so for as long as its thread has been off the CPU. */
static void take_parked(struct wall *wall, const struct timeline *line, struct note *note)
{
	if (note->surveyed && is_of_wait(line, note) && line->cookie == note->cookie)
		note->time_ns = MIN(note->time_ns, line->began_ns);
	parked_take(&wall->parked, note);
}

static __attribute__((noinline)) void take_any(struct track *track, struct note *note)
{
	struct wall *wall = track->state;
	struct timeline *line = wall->last;

	if (!line || line->tid != note->tid)
		HASH_FIND(hh, wall->timelines, &note->tid, sizeof(note->tid), line);
	wall->last = line;
	wall->runs.track = track;
	/* Looking at the threads took a while, and their times are to begin together. */
	note->time_ns = MAX(note->time_ns, track->collector->step.started_ns);

	if (is_of_parked(note)) {
		take_parked(wall, line, note);
		return;
	}
	if (note->role == RPROF_ROLE_EXIT)
		parked_leave(&wall->parked, note->cookie, note->tid, note->time_ns);

	if (line && line->cookie != note->cookie) {
		parked_leave(&wall->parked, line->cookie, line->tid, line->since_ns);
		run_end(&wall->runs, &line->run, line->since_ns);
		forget(wall, line);
		line = NULL;
	}

	if (!line && note->role == RPROF_ROLE_EXITING)
		return;
	if (note->role == RPROF_ROLE_QUEUED) {
		take_queued(track, note);
		parked_take(&wall->parked, note);
	} else if (note->role == RPROF_ROLE_IF_QUEUED) {
		take_if_queued(track, line, note);
	} else if (note->role == RPROF_ROLE_BEGIN && is_of_wait(line, note)) {
		take_stack(wall, line, note);
	} else if (!line) {
		line = xzalloc(sizeof(*line));
		*line = (struct timeline){ note->tid, note->cookie, .wait.bare = true };
		HASH_ADD(hh, wall->timelines, tid, sizeof(line->tid), line);
		take_step(track, line, note);
	} else if (!note->surveyed) {
		if (follows(line, note))
			advance(track, line, note->time_ns);
		else if (line->off && !line->wait.bare && !line->wait.surveyed)
			track->unfinished++;
		take_step(track, line, note);
	}
}

/* Most notes are one more tick of the thread that had the last. */
static void take(struct track *track, struct note *note)
{
	struct wall *wall = track->state;
	struct timeline *line = wall->last;

	if (note->role != RPROF_ROLE_POINT || !line || line->tid != note->tid ||
	    line->cookie != note->cookie || line->off || line->sequence != note->sequence ||
	    note->time_ns <= MAX(line->since_ns, track->collector->step.started_ns) ||
	    note->surveyed || track->plan.slower_than_ns) {
		take_any(track, note);
		return;
	}
	line->run.ran_ns += note->time_ns - line->since_ns;
	line->since_ns = note->time_ns;
	run_tick(&wall->runs, &line->run, note);
}

static uint64_t catch_up(struct track *track, uint64_t time_ns)
{
	struct wall *wall = track->state;
	uint64_t whole_ns = wall->runs.track ? runs_catch_up(&wall->runs, time_ns) : time_ns;

	for (struct timeline *line = wall->timelines; line; line = line->hh.next) {
		const uint64_t own_ns = run_catch_up(&wall->runs, &line->run, time_ns);

		whole_ns = MIN(whole_ns, own_ns);
	}
	return whole_ns;
}

struct sleeper {
	struct rprof_who who;
	uint32_t tid;
};

static int by_process(const void *a, const void *b)
{
	const struct sleeper *x = a, *y = b;

	return compare(x->who.cookie, y->who.cookie) ?: compare(x->tid, y->tid);
}

/* Has each process that has a wait without a stack looked at, once. */
static void fetch_stacks(struct track *track)
{
	static uint32_t tids[RPROF_MAX_TIDS];
	const struct wall *wall = track->state;
	struct sleeper *list = NULL;
	size_t count = 0, nr_tids = 0;

	for (const struct timeline *line = wall->timelines; line; line = line->hh.next)
		if (is_deferred(line))
			array_append(
				list, count,
				((struct sleeper){ { line->wait.pid, line->cookie, line->wait.vm },
						   line->tid }));
	if (count)
		qsort(list, count, sizeof(*list), by_process);
	for (size_t i = 0; i < count; i++) {
		const struct rprof_query what = { .who = list[i].who, .event = track->index };

		tids[nr_tids++] = list[i].tid;
		if (i + 1 < count && list[i + 1].who.cookie == what.who.cookie &&
		    nr_tids < RPROF_MAX_TIDS)
			continue;
		collector_survey(
			track, what.who,
			query(RPROF_QUERY_SLEEPERS, &what, tids, nr_tids * sizeof(*tids)).fd, true);
		nr_tids = 0;
	}
	free(list);
}

static void settle(struct track *track, uint64_t time_ns, bool last)
{
	struct wall *wall = track->state;
	struct timeline *line, *next;

	fetch_stacks(track);
	HASH_ITER(hh, wall->timelines, line, next) {
		/* When two threads end a process at once, the module can miss one's exit. */
		if (query_about(RPROF_QUERY_RUNNING, 0, line->cookie)) {
			advance(track, line, time_ns);
			run_settle(&wall->runs, &line->run, time_ns);
		} else {
			run_end(&wall->runs, &line->run, line->since_ns);
			forget(wall, line);
		}
	}
	runs_settle(&wall->runs, time_ns);
	parked_settle(&wall->parked, time_ns, last);
	if (last && track->unfinished)
		capture_lost(track->collector->writer, track->index, time_ns, track->unfinished,
			     "the ring was full when the wait ended");
}

void wall_define(struct track *track, const char *name, const char *const *fields, uint32_t count)
{
	static const char *const states[] = {
#define STATE(wait, word) word,
#define BLOCKED(wait, word) NULL,
#include <rprof/wait_kinds.h>
	};
	const struct capture_value running[RPROF_NR_WAIT_FIELDS] = {
		capture_name(states[RPROF_WAIT_NONE]), capture_name(NULL)
	};
	struct wall *wall = track->state;

	/* The module leaves these out of a tick, unless it has other values. */
	if (track->plan.nr_outputs == RPROF_NR_WAIT_FIELDS)
		capture_make_form(track->collector->writer, &track->usual, track->index, running,
				  ARRAY_SIZE(running));
	parked_init(&wall->parked, track, name, fields, count);
}

const struct treatment wall_treatment = { sizeof(struct wall), take, true, catch_up, settle };
