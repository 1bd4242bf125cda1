// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looks at the threads of a process from outside, without pausing it and without the module. */
#include <stdio.h>
#include <stdlib.h>

#include "inspect/ruby/memory.h"
#include "inspect/ruby/threads.h"
#include "inspect/stack/survey.h"
#include "lib/intern.h"
#include "lib/proc.h"
#include "ruby/frame.h"
#include "ruby/thread.h"

struct rprof_reader *survey_read(struct survey *survey)
{
	survey->reader = memory_reader(survey->memory, &survey->ruby->vm);
	return &survey->reader;
}

/* libc's own tid is right after a fork, where Ruby's is not. It is the target's pid namespace's. */
static pid_t inner_tid(struct survey *survey, u64 thread)
{
	const u32 offset = RPROF_THREAD_TID(survey->ruby->binary->on_musl);
	struct rprof_reader *r = survey_read(survey);
	const u64 pointer = rprof_thread_pointer_of(r, thread);
	const pid_t tid = pointer ? rprof_int(r, pointer - r->vm->tcb_at + offset) : 0;

	rprof_recover(r);
	return tid;
}

/* A thread also lacks a native one before it starts, after it ends, and in a fork of its process. */
static bool is_parked(struct survey *survey, u64 thread)
{
	const struct rprof_layout *l = &survey->ruby->vm.layout;
	struct rprof_reader *r = survey_read(survey);
	struct rprof_stack stack;

	if (l->thread_nt == RPROF_ABSENT || l->thread_status_bit == RPROF_ABSENT)
		return false;
	stack = rprof_stack(r, rprof_word(r, thread + l->thread_ec));
	if (stack.cfp == stack.end || rprof_word(survey_read(survey), thread + l->thread_nt))
		return false;
	return !r->failure &&
	       rprof_thread_status(survey_read(survey), thread) != RPROF_THREAD_KILLED;
}

/* Keeps those that live in this process. A new child's list is still that of its parent. */
static void keep_own(struct survey *survey, const struct thread_list *list)
{
	const pid_t pid = survey->ruby->pid;
	struct pid_list tids = proc_threads(pid);
	struct address_table inner = {};
	bool any_native = false;

	for (size_t i = 0; i < tids.count; i++) {
		const long tid = proc_status(pid, tids.pids[i], "NSpid");

		if (tid > 0)
			tids.pids[address_intern(&inner, tid)] = tids.pids[i];
	}
	survey->threads = xzalloc(list->count * sizeof(*survey->threads));
	for (size_t i = 0; i < list->count; i++) {
		const u64 thread = list->threads[i];
		const uint32_t at = address_find(&inner, inner_tid(survey, thread));
		const pid_t tid = at == ADDRESS_UNKNOWN ? 0 : tids.pids[at];

		if (tid || is_parked(survey, thread))
			survey->threads[survey->count++] =
				(struct surveyed_thread){ .address = thread, .tid = tid };
		any_native |= tid;
	}
	if (!any_native)
		survey->count = 0;
	address_table_free(&inner);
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

/* After an exec, or while Ruby takes its VM apart, the main thread is the VM's no more. */
static bool has_vm(struct survey *survey)
{
	struct rprof_reader *r = survey_read(survey);
	const struct rprof_layout *l = &r->vm->layout;
	const u64 thread = rprof_word(r, r->vm->vm + l->vm_main_thread);

	return rprof_word(r, thread + l->thread_vm) == r->vm->vm &&
	       rprof_find_ec(r, rprof_thread_pointer_of(r, thread)) && !r->failure;
}

enum survey_status survey_open(struct survey *survey, const struct ruby *ruby, struct error *err)
{
	struct thread_list list = {};
	bool listed = false;

	*survey = (struct survey){ .ruby = ruby, .memory = memory_open(ruby->pid) };
	if (!survey->memory) {
		fail(err, "cannot read the memory of pid %d: %m; run rprofctl with sudo",
		     ruby->pid);
		return proc_is_gone(ruby->pid, err) ? SURVEY_OVER : SURVEY_FAILED;
	}
	for (int i = 0; i < SURVEY_ATTEMPTS && !listed; i++) {
		free(list.threads);
		list = ruby_threads(survey_read(survey));
		listed = !survey->reader.failure;
	}
	if (listed)
		keep_own(survey, &list);
	free(list.threads);
	for (size_t i = 0; i < survey->count; i++)
		find_name(survey, &survey->threads[i]);
	if (survey->count)
		return SURVEY_OK;

	if (!listed && has_vm(survey)) {
		fail(err, "the threads of pid %d change too fast to list; try again", ruby->pid);
		return SURVEY_FAILED;
	}
	if (!proc_is_gone(ruby->pid, err))
		fail(err,
		     "pid %d is leaving Ruby, by an exit or an exec; name a process that stays",
		     ruby->pid);
	return SURVEY_OVER;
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
