// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Says what each thread of a survey waits for, and finds the threads that wait for each other. */
#include <stdlib.h>
#include <sys/syscall.h>

#include "inspect/ruby/classes.h"
#include "inspect/ruby/series.h"
#include "inspect/stack/descriptors.h"
#include "inspect/stack/waits.h"
#include "lib/array.h"
#include "lib/intern.h"
#include "ruby/frame.h"

/* The Mutexes of one thread, and the end of a list that loops. */
#define MAX_HELD 10000

struct waits {
	struct survey *survey;
	struct address_table threads; /* numbered as in the survey */

	/* A Mutex names a fiber, in a way that varies; but each thread lists those that it holds. */
	struct address_table mutexes;
	const struct surveyed_thread **holders; /* by a Mutex's number, as last seen */
	int listings;
};

struct waits *waits_new(struct survey *survey)
{
	struct waits *waits = xzalloc(sizeof(*waits));

	waits->survey = survey;
	for (size_t i = 0; i < survey->count; i++)
		address_intern(&waits->threads, survey->threads[i].address);
	return waits;
}

void waits_free(struct waits *waits)
{
	address_table_free(&waits->threads);
	address_table_free(&waits->mutexes);
	free(waits->holders);
	free(waits);
}

static const struct surveyed_thread *thread_at(const struct waits *waits, u64 address)
{
	const uint32_t at = address_find(&waits->threads, address);

	return at == ADDRESS_UNKNOWN ? NULL : &waits->survey->threads[at];
}

/* Brings the holder of each Mutex that @thread has up to date. Returns whether @wanted is one. */
static bool list_held(struct waits *waits, const struct surveyed_thread *thread, u64 wanted)
{
	const u64 next = series_of(waits->survey->ruby->binary->version_number).next_mutex;
	struct rprof_reader *r = survey_read(waits->survey);
	u64 mutex = rprof_word(r, thread->address + r->vm->layout.thread_held_mutexes);
	bool found = false;

	for (int i = 0; mutex && i < MAX_HELD; i++, mutex = rprof_word(r, mutex + next)) {
		size_t count = waits->mutexes.count;
		const uint32_t at = address_intern(&waits->mutexes, mutex);

		if (at == count)
			array_append(waits->holders, count, thread);
		waits->holders[at] = thread;
		found |= mutex == wanted;
	}
	return found;
}

/* A busy Mutex is always changing hands, so not each of its waiters may cost a look at all. */
static const struct surveyed_thread *holder_of(struct waits *waits, u64 mutex)
{
	const uint32_t at = address_find(&waits->mutexes, mutex);
	const struct surveyed_thread *holder = NULL;

	if (at != ADDRESS_UNKNOWN && list_held(waits, waits->holders[at], mutex))
		return waits->holders[at];
	if (waits->listings == SURVEY_ATTEMPTS)
		return NULL;
	waits->listings++;
	for (size_t i = 0; i < waits->survey->count; i++)
		if (list_held(waits, &waits->survey->threads[i], mutex))
			holder = &waits->survey->threads[i];
	return holder;
}

/* A thread that sleeps in a method of another Thread is in join or value. */
static const struct surveyed_thread *joined_by(struct waits *waits, u64 thread)
{
	static const char *const owner[] = { "Thread", NULL };
	struct rprof_reader *r = survey_read(waits->survey);
	const struct rprof_layout *l = &r->vm->layout;
	u64 cfp;

	if (!rprof_is_in_method_of(r, thread, owner))
		return NULL;
	cfp = rprof_stack(r, rprof_word(r, thread + l->thread_ec)).cfp;
	if (rprof_word(r, cfp + l->cfp_iseq))
		return NULL;
	return thread_at(waits, rprof_word(r, rprof_word(r, cfp + l->cfp_self) + RDATA_DATA));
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

static const struct surveyed_thread *put_lock(FILE *out, struct waits *waits, u64 thread)
{
	struct rprof_reader *r = &waits->survey->reader;
	const u64 mutex = rprof_word(r, thread + r->vm->layout.thread_mutex);
	const struct surveyed_thread *holder =
		mutex ? holder_of(waits, rprof_word(r, mutex + RDATA_DATA)) : NULL;

	if (mutex)
		fprintf(out, "Mutex 0x%llx", mutex);
	else
		fputs("a lock in C code", out);
	put_holder(out, holder);
	return holder;
}

static const struct surveyed_thread *put_sleep(FILE *out, struct waits *waits, u64 thread)
{
	const bool forever = rprof_thread_status(&waits->survey->reader, thread) ==
			     RPROF_THREAD_STOPPED_FOREVER;
	const struct surveyed_thread *joined = joined_by(waits, thread);

	if (joined) {
		fputs("the end of ", out);
		put_thread(out, joined);
	} else {
		fputs(forever ? "another thread to end its sleep" : "the end of a sleep", out);
	}
	return forever ? joined : NULL;
}

static void put_parked(FILE *out, struct survey *survey, u64 thread)
{
	struct rprof_reader *r = &survey->reader;
	const struct proc_call call = {
		.nr = SYS_read, .args = { rprof_int(r, thread + r->vm->layout.thread_parked_fd) }
	};

	descriptors_put(out, r, survey->ruby->pid, &call);
}

struct waiter waits_describe(struct waits *waits, const struct surveyed_thread *thread)
{
	struct rprof_reader *r = survey_read(waits->survey);
	struct waiter waiter = {};
	struct text_stream text;

	if (thread->wait == RPROF_WAIT_NONE)
		return waiter;
	text_stream_open(&text);
	switch (thread->wait) {
	case RPROF_WAIT_GVL:
		fputs("the GVL", text.out);
		put_holder(text.out,
			   thread_at(waits, rprof_word(r, rprof_gvl_of(rprof_slow_chain(r),
								       thread->address) +
								  r->vm->layout.gvl_owner)));
		break;
	case RPROF_WAIT_LOCK:
		waiter.on = put_lock(text.out, waits, thread->address);
		break;
	case RPROF_WAIT_SLEEP:
		waiter.on = put_sleep(text.out, waits, thread->address);
		break;
	case RPROF_WAIT_AUTOLOAD:
		fputs("another thread's autoload", text.out);
		break;
	case RPROF_WAIT_CHILD:
		fputs("a child process", text.out);
		break;
	case RPROF_WAIT_RESOLVER:
		fputs("the resolver", text.out);
		break;
	case RPROF_WAIT_PARKED:
		put_parked(text.out, waits->survey, thread->address);
		break;
	case RPROF_WAIT_RACTOR:
		fputs("another Ractor", text.out);
		break;
	default:
		descriptors_put(text.out, r, waits->survey->ruby->pid, &thread->call);
	}
	waiter.what = text_stream_close(&text);
	return waiter;
}

/* The threads were looked at one after another, so a cycle may never have been whole. */
static bool still_waits(struct waits *waits, size_t at, const struct waiter *was)
{
	struct surveyed_thread *thread = &waits->survey->threads[at];
	struct waiter now = {};

	/* A thread that waits for a Mutex wakes now and then, to look for a deadlock itself. */
	for (int i = 0; i < SURVEY_ATTEMPTS && now.on != was->on; i++) {
		survey_wait(waits->survey, thread);
		now = waits_describe(waits, thread);
		free(now.what);
	}
	return now.on == was->on;
}

static void note_cycle(struct waits *waits, const struct waiter *waiters, size_t first,
		       struct capture_writer *writer)
{
	const struct survey *survey = waits->survey;
	struct text_stream text;
	size_t at = first;
	bool holds = true;
	char *notice;

	text_stream_open(&text);
	fprintf(text.out, "deadlock in pid %d: ", survey->ruby->pid);
	put_thread(text.out, &survey->threads[first]);
	do {
		holds = holds && still_waits(waits, at, &waiters[at]);
		fprintf(text.out, "%s waits for %s", at == first ? "" : ", which",
			waiters[at].what);
		at = waiters[at].on - survey->threads;
	} while (at != first);
	notice = text_stream_close(&text);
	if (holds)
		capture_notice(writer, CAPTURE_NONE, now_ns(), notice);
	free(notice);
}

void waits_note_deadlocks(struct waits *waits, const struct waiter *waiters,
			  struct capture_writer *writer)
{
	const struct survey *survey = waits->survey;
	size_t *met_from =
		xzalloc(survey->count * sizeof(*met_from)); /* a thread's number plus one */

	for (size_t i = 0; i < survey->count; i++) {
		size_t at = i;

		for (; !met_from[at] && waiters[at].on; at = waiters[at].on - survey->threads)
			met_from[at] = i + 1;
		if (met_from[at] == i + 1)
			note_cycle(waits, waiters, at, writer);
	}
	free(met_from);
}
