// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells wall of the threads that no context switch has shown yet, such as those asleep all along. */
#include <stdlib.h>
#include <string.h>

#include "inspect/stack/chart.h"
#include "inspect/stack/fibers.h"
#include "inspect/stack/sleepers.h"
#include "lib/compare.h"

struct round {
	const struct rprof_program *program;
	struct rprof_answer *answer;
	struct walker *walker;
	struct survey survey;
	struct walk walk;
};

static void put_bare(FILE *out, const struct rprof_sample *like)
{
	struct rprof_sample sample = *like;

	sample.record = (struct rprof_record){ sizeof(sample), RPROF_RECORD_SAMPLE };
	sample.bare = true;
	fwrite(&sample, sizeof(sample), 1, out);
}

static void put_judged(FILE *out, struct round *round, const struct surveyed_thread *thread,
		       enum rprof_wait wait, const struct rprof_sample *like)
{
	struct rprof_sample sample = *like;
	const struct walk *walk = &round->walk;
	u64 name[RPROF_WORDS(sizeof(thread->name))] = {};
	struct rprof_context context = {
		.pid = sample.pid,
		.tid = sample.tid,
		.comm = thread->name,
		.fields = rprof_wait_fields[wait],
		.nr_fields = RPROF_NR_WAIT_FIELDS,
	};
	const bool wanted = walker_filter(round->walker, *survey_read(&round->survey),
					  sample.cookie, thread->address, &round->walk,
					  round->program, &context);

	round->answer->sleepers.unreadable += context.unreadable;
	round->answer->sleepers.sought |= context.sought;
	round->answer->sleepers.found |= context.found;
	if (context.unreadable)
		round->answer->sleepers.why = context.why;
	if (!wanted) {
		put_bare(out, &sample);
		return;
	}
	memcpy(name, thread->name, thread->name_len);
	sample.name_len = thread->name_len;
	sample.nr_frames = walk->count;
	sample.nr_native = walk->nr_native;
	sample.whole = walk->whole;
	sample.labels_size = context.labels ? rprof_labels_size(context.labels) : 0;
	sample.record.size = sizeof(sample) +
			     8 * (RPROF_WORDS(sample.name_len) + walk->nr_native + walk->count) +
			     sample.labels_size + context.values_size;
	fwrite(&sample, sizeof(sample), 1, out);
	fwrite(name, 8, RPROF_WORDS(sample.name_len), out);
	fwrite(walk->addresses, 8, walk->nr_native, out);
	fwrite(walk->frames, 8, walk->count, out);
	if (context.labels)
		fwrite(context.labels, 1, sample.labels_size, out);
	fwrite(context.values, 1, context.values_size, out);
}

static void put_thread(FILE *out, struct round *round, struct surveyed_thread *thread,
		       const struct rprof_sample *like)
{
	struct rprof_sample sample = *like;
	struct survey *survey = &round->survey;
	struct text_stream held;

	sample.time_ns = now_ns();
	sample.key = thread->address;
	sample.sequence = proc_switches(sample.pid, thread->tid);
	sample.tid = thread->tid;
	survey_wait(survey, thread);
	if (thread->wait == RPROF_WAIT_NONE) {
		sample.role = RPROF_ROLE_END;
		put_bare(out, &sample);
		return;
	}

	/* The kernel does not tell the frame pointer, but most functions save it before one needs it. */
	round->walk.registers =
		(struct rprof_registers){ .ip = thread->call.ip, .sp = thread->call.sp };
	if (round->walk.native)
		round->walk.registers.link = chart_link(round->walk.space, thread->call.ip);
	round->walk.waits = thread->call.nr >= 0;
	walker_run(round->walker, *survey_read(survey), sample.cookie, thread->address,
		   &round->walk);
	text_stream_open(&held);
	sample.role = RPROF_ROLE_BEGIN;
	put_judged(held.out, round, thread, thread->wait, &sample);
	sample.role = RPROF_ROLE_IF_QUEUED;
	if (thread->wait != RPROF_WAIT_GVL &&
	    rprof_may_be_queued(survey_read(survey), thread->address))
		put_judged(held.out, round, thread, RPROF_WAIT_GVL, &sample);
	text_stream_close(&held);

	/* If a sleeper has stirred, what was read may be torn, and the module has seen the thread. */
	if (proc_call(sample.pid, thread->tid, &thread->call) &&
	    proc_switches(sample.pid, thread->tid) == sample.sequence)
		fwrite(held.text, 1, held.len, out);
	free(held.text);
}

/* Its time is taken last: whatever has run since the walk, the module has noted it before then. */
static void put_parked(FILE *out, struct round *round, const struct surveyed_thread *thread,
		       enum rprof_wait wait, struct rprof_sample *sample)
{
	walker_run(round->walker, *survey_read(&round->survey), sample->cookie, thread->address,
		   &round->walk);
	/* Ruby has saved its registers, but not where the unwinder could begin. */
	round->walk.nr_native = 0;
	sample->time_ns = now_ns();
	sample->tid = thread->tid;
	sample->role = RPROF_ROLE_PARK;
	sample->weight =
		rprof_coroutine_of(rprof_slow_chain(survey_read(&round->survey)), thread->address) ?
			RPROF_PARKED_ROAMS :
			0;
	put_judged(out, round, thread, wait, sample);
}

static void put_parked_thread(FILE *out, struct round *round, struct surveyed_thread *thread,
			      const struct rprof_sample *like)
{
	struct rprof_sample sample = *like;

	survey_wait(&round->survey, thread);
	sample.key = thread->address;
	put_parked(out, round, thread, thread->wait, &sample);
	sample.role = RPROF_ROLE_PARK_IF_QUEUED;
	if (thread->wait != RPROF_WAIT_GVL &&
	    rprof_may_be_queued(survey_read(&round->survey), thread->address))
		put_judged(out, round, thread, RPROF_WAIT_GVL, &sample);
}

/* The sequence is that of the fiber's thread, by which the collector may know since when it waits. */
static int put_parked_fibers(FILE *out, struct round *round, const struct rprof_sample *like,
			     struct error *err)
{
	struct rprof_sample sample = *like;
	struct survey *survey = &round->survey;
	struct surveyed_fibers fibers;
	const int ret = fibers_survey(survey, true, &fibers, err);

	for (size_t i = 0; i < fibers.count; i++) {
		const struct surveyed_fiber *fiber = &fibers.list[i];
		const enum rprof_wait wait = rprof_fiber_wait(survey_read(survey), fiber->ec).wait;

		if (!i || fiber->thread != fiber[-1].thread)
			sample.sequence = proc_switches(sample.pid, fiber->thread->tid);
		sample.key = fiber->ec;
		round->walk.ec = fiber->ec;
		if (wait != RPROF_WAIT_NONE && fiber_is_parked(survey, fiber))
			put_parked(out, round, fiber->thread, wait, &sample);
	}
	round->walk.ec = 0;
	free(fibers.list);
	return ret;
}

static int put_all_parked(FILE *out, struct round *round, const struct rprof_sample *like,
			  struct error *err)
{
	round->walk.waits = true;
	round->walk.registers = (struct rprof_registers){};
	for (size_t i = 0; i < round->survey.count; i++)
		if (!round->survey.threads[i].tid)
			put_parked_thread(out, round, &round->survey.threads[i], like);
	return put_parked_fibers(out, round, like, err);
}

static void put_threads(FILE *out, struct round *round, const struct sleepers_query *query,
			const struct rprof_sample *like)
{
	const uint32_t nr_tids = query->question->nr_tids;

	for (size_t i = 0; i < round->survey.count; i++) {
		struct surveyed_thread *thread = &round->survey.threads[i];

		if (!nr_tids &&
		    rprof_parks(rprof_slow_chain(survey_read(&round->survey)), thread->address))
			round->answer->sleepers.parks = true;
		if (thread->tid && (!nr_tids || bsearch(&thread->tid, query->tids, nr_tids,
							sizeof(uint32_t), by_u32)))
			put_thread(out, round, thread, like);
	}
}

int sleepers_write(const struct ruby *ruby, const struct sleepers_query *query, FILE *out,
		   struct rprof_answer *answer, struct error *err)
{
	const struct rprof_question *question = query->question;
	const struct rprof_sample sample = { .pid = ruby->pid,
					     .cookie = question->cookie,
					     .vm = ruby->vm.id };
	static struct round round;
	enum survey_status status;

	if (!rprof_knows_waits(&ruby->vm.layout))
		return fail(
			err,
			"the layout of pid %d lacks a thread's state, so its waits cannot be told apart; use -e cpu",
			ruby->pid);
	round.program = query->program;
	round.answer = answer;
	round.walker = round.walker ?: walker_new(NULL, false);
	walker_write_to(round.walker, out);
	walker_label_by(round.walker, query->frameworks, question->loaded);
	walker_forget_programs(round.walker);

	status = survey_open(&round.survey, ruby, err);
	round.walk.native = status == SURVEY_OK && question->flags & RPROF_WITH_NATIVE;
	round.walk.space = round.walk.native ?
				   chart_space(chart_process(survey_read(&round.survey), ruby,
							     question->jit, true)) :
				   NULL;
	if (!(question->flags & RPROF_SLEEPERS_PARKED))
		put_threads(out, &round, query, &sample);
	else if (put_all_parked(out, &round, &sample, err))
		status = SURVEY_FAILED;
	survey_close(&round.survey);
	return status == SURVEY_FAILED ? -1 : 0;
}
