// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Says what each thread of a survey waits for, and finds the threads that wait for each other. */
#include <stdlib.h>

#include "ruby/classes.h"
#include "session/descriptors.h"
#include "session/waits.h"

/* The end of a list that loops. */
#define MAX_LINKS 10000

/* Where rb_mutex_t, in thread_sync.c, has its next_mutex: up to Ruby 3.4, and from 4.0. */
static const u64 next_mutex_offsets[] = { 8, 16 };

static bool is_listed(struct rprof_reader *r, u64 node, u64 next_offset, u64 wanted)
{
	for (int i = 0; node && node != wanted && i < MAX_LINKS; i++)
		node = rprof_word(r, node + next_offset);
	return !rprof_recover(r) && node && node == wanted;
}

/* The Mutex names a fiber, in a way that varies; but each thread lists those that it holds. */
static bool holds(struct rprof_reader *r, u64 thread, u64 mutex)
{
	const u64 first = rprof_word(r, thread + r->vm->layout.thread_held_mutexes);
	const u64 wanted = rprof_word(r, mutex + RDATA_DATA);

	for (size_t i = 0; i < ARRAY_SIZE(next_mutex_offsets); i++)
		if (is_listed(r, first, next_mutex_offsets[i], wanted))
			return true;
	return false;
}

static bool is_joined_by(struct rprof_reader *r, u64 thread, u64 joiner)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 node = rprof_word(r, thread + l->thread_joiners);

	for (int i = 0; node && i < MAX_LINKS; i++, node = rprof_word(r, node))
		if (rprof_word(r, node + l->joiner_thread) == joiner)
			return true;
	rprof_recover(r);
	return false;
}

static bool is_thread(struct rprof_reader *r, u64 thread, u64 wanted)
{
	return thread == wanted;
}

static const struct surveyed_thread *find_thread(
	struct survey *survey, bool (*test)(struct rprof_reader *r, u64 thread, u64 what), u64 what)
{
	for (size_t i = 0; i < survey->count; i++)
		if (test(&survey->reader, survey->threads[i].address, what))
			return &survey->threads[i];
	return NULL;
}

static void put_thread(FILE *out, const struct surveyed_thread *thread)
{
	fprintf(out, "thread %d (%.*s)", thread->tid, (int)thread->name_len, thread->name);
}

static void put_holder(FILE *out, const struct surveyed_thread *holder)
{
	if (holder) {
		fputs(" held by ", out);
		put_thread(out, holder);
	}
}

static const struct surveyed_thread *put_lock(FILE *out, struct survey *survey, u64 thread)
{
	const u64 mutex =
		rprof_word(&survey->reader, thread + survey->ruby->vm.layout.thread_mutex);
	const struct surveyed_thread *holder = mutex ? find_thread(survey, holds, mutex) : NULL;

	if (mutex)
		fprintf(out, "Mutex 0x%llx", mutex);
	else
		fputs("a lock in C code", out);
	put_holder(out, holder);
	return holder;
}

static const struct surveyed_thread *put_sleep(FILE *out, struct survey *survey, u64 thread)
{
	const struct surveyed_thread *joined = find_thread(survey, is_joined_by, thread);
	const bool forever = rprof_thread_status(&survey->reader, thread) ==
			     RPROF_THREAD_STOPPED_FOREVER;

	if (joined) {
		fputs("the end of ", out);
		put_thread(out, joined);
	} else {
		fputs(forever ? "another thread to end its sleep" : "the end of a sleep", out);
	}
	return forever ? joined : NULL;
}

struct waiter waits_describe(struct survey *survey, const struct surveyed_thread *thread)
{
	struct rprof_reader *r = survey_read(survey);
	struct waiter waiter = {};
	struct text_stream text;

	if (thread->wait == RPROF_WAIT_NONE)
		return waiter;
	text_stream_open(&text);
	switch (thread->wait) {
	case RPROF_WAIT_GVL:
		fputs("the GVL", text.out);
		put_holder(text.out, find_thread(survey, is_thread,
						 rprof_word(r, rprof_gvl_of(r, thread->address) +
								       r->vm->layout.gvl_owner)));
		break;
	case RPROF_WAIT_LOCK:
		waiter.on = put_lock(text.out, survey, thread->address);
		break;
	case RPROF_WAIT_SLEEP:
		waiter.on = put_sleep(text.out, survey, thread->address);
		break;
	default:
		descriptors_put(text.out, r, survey->ruby->pid, &thread->call);
	}
	waiter.what = text_stream_close(&text);
	return waiter;
}

/* The threads were looked at one after another, so a cycle may never have been whole. */
static bool still_waits(struct survey *survey, size_t at, const struct waiter *was)
{
	struct waiter now = {};

	/* A thread that waits for a Mutex wakes now and then, to look for a deadlock itself. */
	for (int i = 0; i < SURVEY_ATTEMPTS && now.on != was->on; i++) {
		survey_wait(survey, &survey->threads[at]);
		now = waits_describe(survey, &survey->threads[at]);
		free(now.what);
	}
	return now.on == was->on;
}

char *waits_deadlock(struct survey *survey, const struct waiter *waiters, size_t first)
{
	struct text_stream text;
	size_t at = first, steps = 0;

	do {
		if (!waiters[at].on || ++steps > survey->count)
			return NULL;
		at = waiters[at].on - survey->threads;
	} while (at > first);
	if (at != first)
		return NULL;
	for (size_t i = 0; i < steps; i++, at = waiters[at].on - survey->threads)
		if (!still_waits(survey, at, &waiters[at]))
			return NULL;

	text_stream_open(&text);
	fprintf(text.out, "deadlock in pid %d: ", survey->ruby->pid);
	put_thread(text.out, &survey->threads[first]);
	for (size_t i = 0; i < steps; i++, at = waiters[at].on - survey->threads)
		fprintf(text.out, "%s waits for %s", i ? ", which" : "", waiters[at].what);
	return text_stream_close(&text);
}
