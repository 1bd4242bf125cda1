// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells wall of the threads that no context switch has shown yet, such as those asleep all along. */
#include <stdlib.h>

#include "control/collect/collector.h"
#include "control/event/sleepers.h"
#include "inspect/stack/survey.h"

struct round {
	struct recorder *recorder;
	const struct member *member;
	struct walker *walker;
	bool (*wanted)(const struct recorder *recorder, uint32_t tid); /* NULL on the first visit */
	struct survey survey;
	struct walk walk;
};

static void judge(struct round *round, const struct surveyed_thread *thread, enum rprof_wait wait,
		  struct note *note)
{
	struct rprof_context context = {
		.pid = note->pid,
		.tid = note->tid,
		.comm = thread->name,
		.fields = rprof_wait_fields[wait],
		.nr_fields = RPROF_NR_WAIT_FIELDS,
	};
	struct note judged = *note;

	judged.bare = !walker_filter(round->walker, *survey_read(&round->survey), note->cookie,
				     thread->address, &round->walk,
				     round->recorder->event->filter.program, &context);
	judged.values = context.values;
	judged.values_size = judged.bare ? 0 : context.values_size;
	note_copy(note, &judged);
	round->recorder->unreadable += context.unreadable;
	if (context.unreadable)
		round->recorder->why = context.why;
}

static void deliver(const struct round *round, struct note *note)
{
	struct recorder *recorder = round->recorder;

	if (!round->wanted)
		note_order_add(&recorder->collector->order, note);
	else if (note->role != RPROF_ROLE_END)
		recorder->event->type->take(recorder, note);
}

static void note_thread(struct round *round, struct surveyed_thread *thread)
{
	struct collector *collector = round->recorder->collector;
	const struct ruby *ruby = &round->member->ruby;
	struct note if_queued = {}, note = {
		.time_ns = now_ns(),
		.key = thread->address,
		.sequence = proc_switches(ruby->pid, thread->tid),
		.pid = ruby->pid,
		.tid = thread->tid,
		.cookie = round->member->cookie,
		.vm = ruby->vm.id,
		.event = round->recorder->event->index,
		.role = RPROF_ROLE_END,
		.bare = true,
		.surveyed = true,
	};

	survey_wait(&round->survey, thread);
	if (thread->wait != RPROF_WAIT_NONE) {
		walker_run(round->walker, *survey_read(&round->survey), note.cookie,
			   thread->address, &round->walk);
		note.role = RPROF_ROLE_BEGIN;
		note.stack = stacks_id(collector->stacks, round->walk.frames, round->walk.count,
				       NULL, 0);
		note.thread = collector_thread(
			collector, &note, (struct capture_text){ thread->name, thread->name_len });
		if (rprof_may_be_queued(survey_read(&round->survey), thread->address) &&
		    thread->wait != RPROF_WAIT_GVL) {
			if_queued = note;
			if_queued.role = RPROF_ROLE_IF_QUEUED;
			judge(round, thread, RPROF_WAIT_GVL, &if_queued);
		}
		judge(round, thread, thread->wait, &note);
	}

	/* If a sleeper has stirred, what was read may be torn, and the module has seen the thread. */
	if (note.role == RPROF_ROLE_END ||
	    (proc_call(ruby->pid, thread->tid, &thread->call) &&
	     proc_switches(ruby->pid, thread->tid) == note.sequence)) {
		deliver(round, &note);
		if (if_queued.surveyed)
			deliver(round, &if_queued);
	}
	note_free(&note);
	note_free(&if_queued);
}

static struct round *round_new(struct recorder *recorder, const struct member *member,
			       struct walker *walker)
{
	struct round *round = xzalloc(sizeof(*round));

	round->recorder = recorder;
	round->member = member;
	round->walker = walker;
	return round;
}

static void round_free(struct round *round)
{
	survey_close(&round->survey);
	free(round);
}

int sleepers_note(struct recorder *recorder, const struct member *member, struct walker *walker,
		  struct error *err)
{
	struct round *round = round_new(recorder, member, walker);
	const enum survey_status status = survey_open(&round->survey, &member->ruby, err);
	bool parked = false;

	for (size_t i = 0; i < round->survey.count; i++) {
		if (round->survey.threads[i].tid)
			note_thread(round, &round->survey.threads[i]);
		else
			parked = true;
	}
	if (parked)
		recorder_notice(
			recorder,
			"pid %d has M:N threads, whose waits are not seen, since they leave no native thread waiting",
			member->ruby.pid);
	round_free(round);
	return status == SURVEY_FAILED ? -1 : 0;
}

void sleepers_revisit(struct recorder *recorder, const struct member *member, struct walker *walker,
		      bool (*wanted)(const struct recorder *recorder, uint32_t tid))
{
	struct round *round = round_new(recorder, member, walker);
	struct error ignored;

	round->wanted = wanted;
	survey_open(&round->survey, &member->ruby, &ignored);
	for (size_t i = 0; i < round->survey.count; i++) {
		struct surveyed_thread *thread = &round->survey.threads[i];

		if (thread->tid && wanted(recorder, thread->tid))
			note_thread(round, thread);
	}
	round_free(round);
}
