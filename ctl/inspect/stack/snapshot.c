// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes every thread's stack with the module's walker, but from here, and without the module. */
#include <stdlib.h>

#include "inspect/stack/snapshot.h"
#include "inspect/stack/waits.h"
#include "names/process.h"

static const char *const fields[] = { "state", "wait", "waits_for" };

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
static uint32_t take_stack(struct snapshot *s, u64 thread)
{
	struct walk *last = &s->walks[0], *next = &s->walks[1];
	uint32_t common = 0;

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
		s->walks[0].waits = wait != RPROF_WAIT_NONE;
		s->walks[1].waits = s->walks[0].waits;
		stack = take_stack(s, thread->address);
		survey_wait(&s->survey, thread);
	} while (thread->wait != wait && ++attempts < SURVEY_ATTEMPTS);
	thread->wait = wait;
	return stack;
}

static void take_thread(struct snapshot *s, struct surveyed_thread *thread, struct waiter *waiter)
{
	const struct capture_text name = { thread->name, thread->name_len };
	struct capture_value values[ARRAY_SIZE(fields)];
	struct capture_sample sample = { .time_ns = now_ns(), .weight = 1, .values = values };

	if (rprof_knows_waits(&s->ruby.vm.layout)) {
		sample.stack = take_wait(s, thread, waiter);
		for (int i = 0; i < RPROF_NR_WAIT_FIELDS; i++)
			values[sample.nr_values++] =
				capture_name(rprof_wait_fields[thread->wait][i].text);
		values[sample.nr_values++] = capture_name(waiter->what);
	} else {
		sample.stack = take_stack(s, thread->address);
	}
	sample.thread = capture_thread(s->writer, s->ruby.pid, thread->tid, name);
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
