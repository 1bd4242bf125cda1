// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looks at the threads of a process from outside, without pausing it and without the module. */
#include <stdio.h>
#include <stdlib.h>

#include "core/thread.h"
#include "ruby/memory.h"
#include "ruby/threads.h"
#include "session/survey.h"

struct rprof_reader *survey_read(struct survey *survey)
{
	survey->reader = memory_reader(survey->memory, &survey->ruby->vm);
	return &survey->reader;
}

/* glibc's own tid is right after a fork, where Ruby's is not. It is the target's pid namespace's. */
static pid_t inner_tid(struct rprof_reader *r, u64 thread)
{
	const u64 pointer = rprof_thread_pointer_of(r, thread);
	const pid_t tid = pointer ? rprof_int(r, pointer + RPROF_TCB_TID) : 0;

	rprof_recover(r);
	return tid;
}

static void find_tids(struct survey *survey)
{
	const pid_t pid = survey->ruby->pid;
	struct pid_list tids = proc_threads(pid);
	long *inner = xreallocarray(NULL, tids.count, sizeof(*inner));

	for (size_t i = 0; i < tids.count; i++)
		inner[i] = proc_status(pid, tids.pids[i], "NSpid");
	for (size_t i = 0; i < survey->count; i++) {
		struct surveyed_thread *thread = &survey->threads[i];
		const pid_t tid = inner_tid(survey_read(survey), thread->address);

		for (size_t j = 0; tid && j < tids.count && !thread->tid; j++)
			if (inner[j] == tid)
				thread->tid = tids.pids[j];
	}
	free(inner);
	free(tids.pids);
}

static void find_name(struct survey *survey, struct surveyed_thread *thread)
{
	struct rprof_reader *r = survey_read(survey);
	const u64 ec = rprof_word(r, thread->address + r->vm->layout.thread_ec);
	u64 words[RPROF_WORDS(RPROF_MAX_THREAD_NAME)];
	char comm[32];

	thread->name_len = rprof_thread_name(r, ec, words);
	memcpy(thread->name, words, thread->name_len);
	if (!thread->name_len) {
		snprintf(comm, sizeof(comm), "task/%d/comm", thread->tid);
		proc_text(survey->ruby->pid, comm, thread->name, sizeof(thread->name));
		thread->name_len = strlen(thread->name);
	}
}

int survey_open(struct survey *survey, const struct ruby *ruby, struct error *err)
{
	struct thread_list list = {};
	bool listed = false;

	*survey = (struct survey){ .ruby = ruby, .memory = memory_open(ruby->pid) };
	for (int i = 0; survey->memory && i < SURVEY_ATTEMPTS && !listed; i++) {
		free(list.threads);
		list = ruby_threads(survey_read(survey));
		listed = !survey->reader.failure;
	}

	if (listed) {
		survey->count = list.count;
		survey->threads = xzalloc(list.count * sizeof(*survey->threads));
		for (size_t i = 0; i < list.count; i++)
			survey->threads[i].address = list.threads[i];
		find_tids(survey);
		for (size_t i = 0; i < list.count; i++)
			find_name(survey, &survey->threads[i]);
	} else if (!ruby_is_gone(ruby->pid, err)) {
		fail(err, "the threads of pid %d change too fast to list; try again", ruby->pid);
	}
	free(list.threads);
	return listed ? 0 : -1;
}

void survey_close(struct survey *survey)
{
	free(survey->threads);
	memory_close(survey->memory);
}

void survey_wait(struct survey *survey, struct surveyed_thread *thread)
{
	thread->wait = RPROF_WAIT_NONE;
	thread->call = (struct proc_call){ .nr = -1 };
	if (!thread->tid || proc_call(survey->ruby->pid, thread->tid, &thread->call))
		thread->wait = rprof_wait_of(survey_read(survey), thread->address, thread->call.nr,
					     thread->call.args[0]);
}
