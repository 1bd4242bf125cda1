// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes the stack of every thread and fiber with the module's walker, but without the module. */
#include <stdlib.h>

#include "inspect/stack/fibers.h"
#include "inspect/stack/snapshot.h"
#include "inspect/stack/waits.h"
#include "names/process.h"

static const char *const fields[] = { "state", "wait", "waits_for", "fiber" };

static const struct capture_event_spec event = {
	.name = "snapshot",
	.type = "snapshot",
	.unit = CAPTURE_UNIT_COUNT,
	.weight = 1,
	.fields = fields,
	.nr_fields = ARRAY_SIZE(fields),
};

struct snapshot {
	struct capture_writer *writer;
	struct stacks *stacks;
	struct ruby ruby;
	struct survey survey;
	struct waits *waits;
	struct walker *walker;
	struct walk walks[2];
};

static void walk_once(struct snapshot *s, u64 thread, struct walk *walk)
{
	walker_run(s->walker, *survey_read(&s->survey), s->ruby.pid, thread, walk);
}

static uint32_t common_outer(const struct walk *a, const struct walk *b)
{
	uint32_t n = 0;

	while (n < a->count && n < b->count &&
	       a->frames[a->count - 1 - n] == b->frames[b->count - 1 - n])
		n++;
	return n;
}

/* The target is not paused, so a stack counts when two walks in a row agree. */
static uint32_t take_stack(struct snapshot *s, u64 thread, u64 ec, bool waits)
{
	struct walk *last = &s->walks[0], *next = &s->walks[1];
	uint32_t common = 0;

	for (size_t i = 0; i < ARRAY_SIZE(s->walks); i++) {
		s->walks[i].ec = ec;
		s->walks[i].waits = waits;
	}
	walk_once(s, thread, last);
	for (int i = 1; i < SURVEY_ATTEMPTS; i++) {
		struct walk *swap = last;

		walk_once(s, thread, next);
		common = common_outer(last, next);
		if (common == last->count && common == next->count)
			return stacks_id(s->stacks, next->frames, common);
		last = next;
		next = swap;
	}

	/* The part that held still is true, and the rest is marked. */
	if (last->count == common)
		last = next;
	last->frames[last->count - common - 1] = RPROF_MARK_CHANGED;
	return stacks_id(s->stacks, last->frames + last->count - common - 1, common + 1);
}

/* Returns the stack that goes with the wait, as long as the thread holds still for that. */
static uint32_t take_wait(struct snapshot *s, struct surveyed_thread *thread, struct waiter *waiter)
{
	enum rprof_wait wait;
	uint32_t stack;
	int attempts = 0;

	survey_wait(&s->survey, thread);
	do {
		wait = thread->wait;
		free(waiter->what);
		*waiter = waits_describe(s->waits, thread);
		stack = take_stack(s, thread->address, 0, wait != RPROF_WAIT_NONE);
		survey_wait(&s->survey, thread);
	} while (thread->wait != wait && ++attempts < SURVEY_ATTEMPTS);
	thread->wait = wait;
	return stack;
}

static uint32_t define_thread(struct snapshot *s, const struct surveyed_thread *thread)
{
	const struct capture_text name = { thread->name, thread->name_len };

	return capture_thread(s->writer, s->ruby.pid, thread->tid, name);
}

static void take_thread(struct snapshot *s, struct surveyed_thread *thread, struct waiter *waiter)
{
	struct capture_value values[ARRAY_SIZE(fields)];
	struct capture_sample sample = { .time_ns = now_ns(), .weight = 1, .values = values };

	if (rprof_knows_waits(&s->ruby.vm.layout)) {
		sample.stack = take_wait(s, thread, waiter);
		for (int i = 0; i < RPROF_NR_WAIT_FIELDS; i++)
			values[sample.nr_values++] =
				capture_name(rprof_wait_fields[thread->wait][i].text);
		values[sample.nr_values++] = capture_name(waiter->what);
	} else {
		sample.stack = take_stack(s, thread->address, 0, false);
	}
	sample.thread = define_thread(s, thread);
	capture_full_sample(s->writer, &sample);
}

static void take_threads(struct snapshot *s)
{
	struct survey *survey = &s->survey;
	struct waiter *waiters = xzalloc(survey->count * sizeof(*waiters));

	s->waits = waits_new(survey);
	for (size_t i = 0; i < survey->count; i++)
		take_thread(s, &survey->threads[i], &waiters[i]);
	waits_note_deadlocks(s->waits, waiters, s->writer);

	waits_free(s->waits);
	for (size_t i = 0; i < survey->count; i++)
		free(waiters[i].what);
	free(waiters);
}

static void take_fiber(struct snapshot *s, const struct surveyed_fiber *fiber, uint32_t thread)
{
	struct capture_value values[ARRAY_SIZE(fields)];
	struct capture_sample sample = { .thread = thread, .weight = 1, .values = values };
	struct rprof_fiber_wait wait, again;
	int attempts = 0;
	char *what;

	if (!fiber_is_parked(&s->survey, fiber))
		return;
	again = rprof_fiber_wait(survey_read(&s->survey), fiber->ec);
	do {
		wait = again;
		sample.stack = take_stack(s, fiber->thread->address, fiber->ec, true);
		again = rprof_fiber_wait(survey_read(&s->survey), fiber->ec);
	} while (again.wait != wait.wait && ++attempts < SURVEY_ATTEMPTS);
	if (!fiber_is_parked(&s->survey, fiber))
		return;

	what = fiber_describe(&s->survey, again);
	values[sample.nr_values++] = capture_name("parked");
	values[sample.nr_values++] = capture_name(rprof_wait_fields[wait.wait][1].text);
	values[sample.nr_values++] = capture_name(what);
	values[sample.nr_values++] = capture_address(fiber->object);
	sample.time_ns = now_ns();
	capture_full_sample(s->writer, &sample);
	free(what);
}

static void take_fibers(struct snapshot *s)
{
	const struct surveyed_thread *thread = NULL;
	struct surveyed_fibers fibers;
	struct error err;
	uint32_t id = 0;

	if (fibers_survey(&s->survey, false, &fibers, &err))
		capture_notice(s->writer, CAPTURE_NONE, now_ns(), err.text);
	for (size_t i = 0; i < fibers.count; i++) {
		if (fibers.list[i].thread != thread) {
			thread = fibers.list[i].thread;
			id = define_thread(s, thread);
		}
		take_fiber(s, &fibers.list[i], id);
	}
	free(fibers.list);
}

static enum survey_status take_process(struct snapshot *s, pid_t pid, struct error *err)
{
	const enum ruby_status found = ruby_await(pid, &s->ruby, err);
	enum survey_status status;

	if (found != RUBY_OK)
		return found == RUBY_NONE || found == RUBY_GONE ? SURVEY_OVER : SURVEY_FAILED;
	status = survey_open(&s->survey, &s->ruby, err);
	if (status == SURVEY_OK) {
		process_define(s->writer, pid, s->ruby.binary->version);
		take_threads(s);
		take_fibers(s);
	}
	survey_close(&s->survey);
	return status;
}

int snapshot_process(struct snapshot *s, pid_t pid, struct error *err)
{
	return take_process(s, pid, err) == SURVEY_OK ? 0 : -1;
}

/* One that is no Ruby is passed over. So is one that has just left Ruby, as a second look shows. */
void snapshot_descendant(struct snapshot *s, pid_t pid)
{
	enum survey_status status = SURVEY_FAILED;
	struct error err;

	for (int i = 0; i < 2 && status == SURVEY_FAILED; i++)
		status = take_process(s, pid, &err);
	if (status == SURVEY_FAILED)
		capture_notice(s->writer, CAPTURE_NONE, now_ns(), err.text);
}

struct snapshot *snapshot_begin(int fd)
{
	struct snapshot *s = xzalloc(sizeof(*s));

	s->writer = capture_writer_new(fd, 0);
	s->stacks = stacks_new(s->writer);
	s->walker = walker_new(s->stacks, false);
	capture_define_event(s->writer, &event);
	return s;
}

int snapshot_end(struct snapshot *s, struct error *err)
{
	capture_end(s->writer, now_ns());
	return capture_flush(s->writer) ? fail(err, "no memory to hold the snapshot; free some") :
					  0;
}
