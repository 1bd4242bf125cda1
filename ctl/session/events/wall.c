// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The event wall. The module notes each tick and each context switch of a thread, and this gives
 * every nanosecond between two of its notes to one record.
 *
 * A tick weighs the time that its thread has run since the tick before, so the weights add up even
 * for a thread that runs in short bursts.
 */
#include <stdlib.h>

#include "core/wait.h"
#include "session/collector.h"
#include "session/events/sleepers.h"

struct timeline {
	uint32_t tid, cookie;
	uint32_t sequence; /* its context switches so far */
	uint64_t since_ns; /* all time before this is written, or in ran_ns */
	uint64_t ran_ns;
	struct note tick; /* the last */
	bool ticked;

	bool off;
	uint64_t began_ns; /* of the wait under way */
	struct note wait, if_queued;
	bool may_be_queued;
	UT_hash_handle hh;

	uint64_t sleeper[2]; /* cookie and Ruby thread, while it may be queued */
	UT_hash_handle sleeper_hh;
};

struct wall {
	struct timeline *timelines, *sleepers;
	struct walker *walker;
};

static const struct filter_field fields[RPROF_NR_WAIT_FIELDS] = { { .name = "state" },
								  { .name = "wait" } };

static void write_wait(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	if (!line->wait.bare && time_ns > line->since_ns &&
	    time_ns - line->began_ns >= recorder->event->slower_than_ns)
		recorder_write(recorder, &line->wait, time_ns, time_ns - line->since_ns);
	/* The start of a wait that is not long enough yet is kept for when it is. */
	if (time_ns - line->began_ns >= recorder->event->slower_than_ns)
		line->since_ns = time_ns;
}

/* A thread that no tick has met ran somewhere unknown, for which no expression can be judged. */
static void write_unticked(struct recorder *recorder, const struct timeline *line, uint64_t time_ns)
{
	static const __u64 mark = RPROF_MARK_BETWEEN_TICKS;
	struct collector *collector = recorder->collector;
	const struct capture_value values[] = { capture_name("running"), capture_name(NULL) };

	if (line->wait.bare || recorder->event->nr_conditions)
		return;
	capture_full_sample(collector->writer,
			    &(struct capture_sample){
				    .event = recorder->event->index,
				    .thread = line->wait.thread,
				    .stack = stacks_id(collector->stacks, &mark, 1, NULL, 0),
				    .time_ns = time_ns,
				    .weight = line->ran_ns,
				    .values = values,
				    .nr_values = ARRAY_SIZE(values),
			    });
	recorder->records++;
}

static void write_run(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	if (line->ran_ns && !recorder->event->slower_than_ns) {
		if (!line->ticked)
			write_unticked(recorder, line, time_ns);
		else if (!line->tick.bare)
			recorder_write(recorder, &line->tick, time_ns, line->ran_ns);
	}
	line->ran_ns = 0;
}

static void advance(struct recorder *recorder, struct timeline *line, uint64_t time_ns)
{
	if (time_ns <= line->since_ns)
		return;
	if (line->off) {
		write_wait(recorder, line, time_ns);
	} else {
		line->ran_ns += time_ns - line->since_ns;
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
	note_free(&line->tick);
	note_free(&line->wait);
	note_free(&line->if_queued);
	free(line);
}

static void begin_wait(struct timeline *line, const struct note *note, uint64_t time_ns)
{
	note_copy(&line->wait, note);
	line->began_ns = time_ns;
	line->since_ns = time_ns;
}

static void take_queued(struct recorder *recorder, const struct note *note)
{
	const uint64_t key[2] = { note->cookie, note->key };
	struct wall *wall = recorder->state;
	struct timeline *line;

	HASH_FIND(sleeper_hh, wall->sleepers, key, sizeof(key), line);
	if (!line)
		return;
	advance(recorder, line, note->time_ns);
	begin_wait(line, &line->if_queued, note->time_ns);
	forget_sleeper(wall, line);
}

static void take_if_queued(struct wall *wall, struct timeline *line, const struct note *note)
{
	if (!line || !line->off || line->may_be_queued || line->sequence != note->sequence)
		return;
	note_copy(&line->if_queued, note);
	line->may_be_queued = true;
	line->sleeper[0] = note->cookie;
	line->sleeper[1] = note->key;
	HASH_ADD(sleeper_hh, wall->sleepers, sleeper, sizeof(line->sleeper), line);
}

/* Whether no note of this thread is missing. A thread counts a switch as it leaves. */
static bool follows(const struct timeline *line, const struct note *note)
{
	return line->off == (note->role == RPROF_ROLE_END) &&
	       note->sequence == line->sequence + (note->role == RPROF_ROLE_BEGIN);
}

static void take_step(struct recorder *recorder, struct timeline *line, const struct note *note)
{
	forget_sleeper(recorder->state, line);
	line->sequence = note->sequence;
	line->since_ns = note->time_ns;
	line->off = note->role == RPROF_ROLE_BEGIN;

	/* Ruby keeps a native thread for the next Ruby thread, which must not get this one's time. */
	if (note->role == RPROF_ROLE_BEGIN && !note->key) {
		write_run(recorder, line, note->time_ns);
		line->ticked = false;
	}

	if (note->role == RPROF_ROLE_BEGIN) {
		begin_wait(line, note, note->time_ns);
	} else if (note->role == RPROF_ROLE_POINT) {
		note_copy(&line->tick, note);
		line->ticked = true;
		write_run(recorder, line, note->time_ns);
	} else if (note->role == RPROF_ROLE_EXIT) {
		write_run(recorder, line, note->time_ns);
		forget(recorder->state, line);
	}
}

static void take(struct recorder *recorder, struct note *note)
{
	struct wall *wall = recorder->state;
	const uint64_t start = recorder->collector->targets->roster.started_ns;
	struct timeline *line;

	/* Looking at the threads took a while, and their times are to begin together. */
	if (note->time_ns < start)
		note->time_ns = start;

	HASH_FIND(hh, wall->timelines, &note->tid, sizeof(note->tid), line);
	if (line && line->cookie != note->cookie) {
		write_run(recorder, line, line->since_ns);
		forget(wall, line);
		line = NULL;
	}

	if (note->role == RPROF_ROLE_QUEUED) {
		take_queued(recorder, note);
	} else if (note->role == RPROF_ROLE_IF_QUEUED) {
		take_if_queued(wall, line, note);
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

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	struct wall *wall = recorder->state;
	struct timeline *line, *next;

	HASH_ITER(hh, wall->timelines, line, next) {
		/* When two threads end a process at once, the module can miss one's exit. */
		const bool alive = roster_has(&recorder->collector->targets->roster, line->cookie);

		if (alive)
			advance(recorder, line, time_ns);
		write_run(recorder, line, alive ? time_ns : line->since_ns);
		if (!alive)
			forget(wall, line);
	}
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
	recorder->state = wall;
	ret = recorder_arm(recorder, &(struct source){ .type = RPROF_SOURCE_SWITCH }) ?:
		      recorder_arm(recorder, &tick);
	return ret ? fail(err, "wall: cannot hook the scheduler: %s; see dmesg", strerror(-ret)) :
		     0;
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
	.settle = settle,
	.release = release,
	.support = support,
};
