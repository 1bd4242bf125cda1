// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes every thread's stack with the module's walker, but from here, and without the module. */
#include <stdio.h>
#include <stdlib.h>

#include "core/thread.h"
#include "ruby/memory.h"
#include "ruby/threads.h"
#include "session/collector.h"
#include "session/snapshot.h"
#include "session/walker.h"

/* The target is not paused, so a stack counts when two walks in a row agree. */
#define MAX_WALKS 32

struct snapshot {
	struct capture_writer *writer;
	struct stacks *stacks;
	struct ruby ruby;
	struct rprof_memory *memory;
	struct pid_list tids;
	long *inner_tids; /* the same, as the target's pid namespace numbers them */

	struct rprof_reader reader;
	struct walker *walker;
	struct walk walks[2];
};

static struct rprof_reader *read_afresh(struct snapshot *s)
{
	s->reader = memory_reader(s->memory, &s->ruby.vm);
	return &s->reader;
}

static void walk_once(struct snapshot *s, u64 thread, struct walk *walk)
{
	walker_run(s->walker, *read_afresh(s), s->ruby.pid, thread, walk);
}

static uint32_t common_outer(const struct walk *a, const struct walk *b)
{
	uint32_t n = 0;

	while (n < a->count && n < b->count &&
	       a->frames[a->count - 1 - n] == b->frames[b->count - 1 - n])
		n++;
	return n;
}

static uint32_t take_stack(struct snapshot *s, u64 thread)
{
	struct walk *last = &s->walks[0], *next = &s->walks[1];
	uint32_t common = 0;

	walk_once(s, thread, last);
	for (int i = 1; i < MAX_WALKS; i++) {
		struct walk *swap = last;

		walk_once(s, thread, next);
		common = common_outer(last, next);
		if (common == last->count && common == next->count)
			return stacks_id(s->stacks, next->frames, common, NULL, 0);
		last = next;
		next = swap;
	}

	/* The part that held still is true, and the rest is marked. */
	if (last->count == common)
		last = next;
	last->frames[last->count - common - 1] = RPROF_MARK_CHANGED;
	return stacks_id(s->stacks, last->frames + last->count - common - 1, common + 1, NULL, 0);
}

/* glibc's own tid is right after a fork, where Ruby's is not. 0 for a parked M:N thread. */
static pid_t tid_of(struct snapshot *s, u64 thread)
{
	struct rprof_reader *r = read_afresh(s);
	const u64 pointer = rprof_thread_pointer_of(r, thread);
	const long inner = pointer ? rprof_int(r, pointer + RPROF_TCB_TID) : 0;

	for (size_t i = 0; inner && i < s->tids.count; i++)
		if (s->inner_tids[i] == inner)
			return s->tids.pids[i];
	return 0;
}

static void take_thread(struct snapshot *s, u64 thread)
{
	const pid_t pid = s->ruby.pid, tid = tid_of(s, thread);
	struct rprof_reader *r = read_afresh(s);
	u64 words[RPROF_WORDS(RPROF_MAX_THREAD_NAME)];
	struct capture_text name = { (const char *)words, 0 };
	char comm[32];

	name.len = rprof_thread_name(r, rprof_word(r, thread + r->vm->layout.thread_ec), words);
	if (!name.len) {
		snprintf(comm, sizeof(comm), "task/%d/comm", tid);
		proc_text(pid, comm, (char *)words, sizeof(words));
		name.len = strlen(name.data);
	}
	capture_sample(s->writer, 0, now_ns(), capture_thread(s->writer, pid, tid, name),
		       take_stack(s, thread));
}

static int take_threads(struct snapshot *s, struct error *err)
{
	struct thread_list list = {};
	bool listed = false;

	for (int i = 0; i < MAX_WALKS && !listed; i++) {
		free(list.threads);
		list = ruby_threads(read_afresh(s));
		listed = !s->reader.failure;
	}
	for (size_t i = 0; listed && i < list.count; i++)
		take_thread(s, list.threads[i]);
	free(list.threads);

	if (!listed && !ruby_is_gone(s->ruby.pid, err))
		fail(err, "the threads of pid %d change too fast to list; try again", s->ruby.pid);
	return listed ? 0 : -1;
}

static int take_process(struct snapshot *s, pid_t pid, struct error *err)
{
	int ret;

	if (ruby_await(pid, &s->ruby, err) != RUBY_OK)
		return -1;
	s->memory = memory_open(pid);
	if (!s->memory)
		return fail(err, "pid %d exited during the snapshot; name a running process", pid);

	s->tids = proc_threads(pid);
	s->inner_tids = xreallocarray(NULL, s->tids.count, sizeof(*s->inner_tids));
	for (size_t i = 0; i < s->tids.count; i++)
		s->inner_tids[i] = proc_status(pid, s->tids.pids[i], "NSpid");

	collector_process(s->writer, pid, s->ruby.binary->version);
	ret = take_threads(s, err);

	free(s->inner_tids);
	free(s->tids.pids);
	memory_close(s->memory);
	return ret;
}

int snapshot_write(const struct pid_list *pids, int fd, struct error *err)
{
	struct snapshot *s = xzalloc(sizeof(*s));
	int ret = 0;

	s->writer = capture_writer_new(fd, 0);
	s->stacks = stacks_new(s->writer);
	s->walker = walker_new(s->stacks, false);

	capture_event(s->writer, "snapshot", CAPTURE_UNIT_COUNT, 1);
	for (size_t i = 0; i < pids->count && !ret; i++)
		ret = take_process(s, pids->pids[i], err);
	capture_end(s->writer, now_ns());
	if (capture_flush(s->writer) && !ret)
		ret = fail(err, "no memory to hold the snapshot; free some");

	walker_free(s->walker);
	stacks_free(s->stacks);
	capture_writer_free(s->writer);
	free(s);
	return ret;
}
