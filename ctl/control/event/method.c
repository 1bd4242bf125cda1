// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event method:NAME. Each process is looked at again and again, since its methods change. */
#include <string.h>

#include "control/event/calls.h"
#include "control/event/watch.h"
#include "control/event/ways.h"
#include "lib/method_name.h"
#include "lib/obstacles.h"

/*
 * A process that lacks the method is looked at every millisecond while it is young, and less and
 * less often later; but never so often that looking takes more than a tenth of the time.
 */
#define MIN_WAIT_NS NSEC_PER_MSEC
#define MAX_WAIT_NS WATCH_AGAIN_NS
#define AGE_PER_WAIT 256
#define WAIT_PER_LOOK 10

/* Looking for a redefinition this often takes under a thousandth of a CPU. */
#define WATCHED_WAIT_NS (500 * NSEC_PER_MSEC)

/* A program can turn a JIT on at any time, but reading its mappings is not cheap. */
#define JIT_WAIT_NS (5 * NSEC_PER_SEC)
/* From a JIT's reading of a method until its code is there, at the most. */
#define COMPILE_NS (200 * NSEC_PER_MSEC)

struct state {
	uint32_t generation; /* counts how often all watchpoints were taken down */
	bool found;
	struct error missing; /* why not, in the latest process that lacked it */
};

struct process {
	__u32 memo[RPROF_MAX_NAME_PARTS];
	uint64_t since_ns;
	uint64_t call; /* what is watched, as in struct rprof_found_method, or 0 */
	uint32_t generation;
	struct ways ways;
	uint64_t next_jit_ns;
	bool warned_of_jit;
};

static int arm(struct recorder *recorder, struct error *err)
{
	recorder->state = xzalloc(sizeof(struct state));
	return 0;
}

static double unseen_ms(const struct recorder *recorder, const struct visit *visit)
{
	const uint64_t since = visit->count ? visit->last_ns : recorder->roster->unseen_since_ns;

	return (now_ns() - since) / 1e6;
}

/* Children share their parent's watchpoint, so the old one can go only from all at once. */
static void start_over(struct recorder *recorder, const struct member *member,
		       const struct visit *visit, bool removed)
{
	struct state *state = recorder->state;

	if (removed)
		recorder_notice(recorder, "removed in pid %d, so no more calls are seen there",
				member->ruby.pid);
	else
		recorder_notice(
			recorder,
			"redefined in pid %d; the new definition is watched from now on, and its calls of the last %.0f ms are not seen",
			member->ruby.pid, unseen_ms(recorder, visit));
	link_disarm_event(recorder->rig->link, recorder->event->index);
	state->generation++;
	roster_recall(recorder->roster, recorder);
}

/* Whether the watchpoint that it has is armed for good, unless the method has changed. */
static bool is_watched(const struct recorder *recorder, const struct visit *visit)
{
	const struct state *state = recorder->state;
	const struct process *process = visit->state;

	return visit->count && process->generation == state->generation &&
	       process->ways.armings > 1;
}

static bool is_being_compiled(const struct recorder *recorder, const struct member *member)
{
	return now_ns() - member->stirred_ns < COMPILE_NS && !recorder->roster->finishing;
}

static void tell_traits(struct recorder *recorder, const struct member *member,
			struct process *process, uint32_t traits)
{
	if (traits & RPROF_TRAIT_HIDDEN && !is_being_compiled(recorder, member)) {
		process->warned_of_jit = true;
		recorder_notice(recorder,
				"in pid %d, " JIT_WARNING "; to see them all, run Ruby without it",
				member->ruby.pid);
	}
	if (traits & RPROF_TRAIT_BYPASSED)
		recorder_notice(
			recorder,
			"the VM mostly does its work without calling it, and only real calls are seen; watch a method that calls it");
	if (traits & RPROF_TRAIT_INLINED)
		recorder_notice(
			recorder,
			"a JIT may inline it, and such calls are not seen; watch a method that calls it, or run Ruby without a JIT");
}

static int keep_watching(struct recorder *recorder, const struct member *member,
			 const struct visit *visit, const struct inquiry *inquiry,
			 struct error *err)
{
	const struct rprof_found_method *method = &inquiry->answer.method;
	char *owner = strndupa(inquiry->text, sizeof(err->text));
	struct state *state = recorder->state;
	struct process *process = visit->state;
	const struct roster *roster = recorder->roster;
	const bool is_new = !process->call;

	state->found = true;
	if (method->call != process->call || process->generation != state->generation ||
	    !visit->count)
		process->ways.armings = 0;
	member->chart->map->jit = method->jit;
	if (ways_arm(recorder, member, &process->ways, method, err))
		return -1;
	process->generation = state->generation;
	process->call = method->call;

	if (is_new && roster->started_ns)
		recorder_notice(
			recorder,
			"found in pid %d, and watched from now on; calls of the last %.0f ms are not seen",
			member->ruby.pid, unseen_ms(recorder, visit));
	if (owner[0])
		recorder_notice(recorder,
				"defined by %s, so its calls on any receiver are recorded", owner);
	if (inquiry->question.flags & RPROF_METHOD_JIT && !is_being_compiled(recorder, member))
		process->next_jit_ns = now_ns() + JIT_WAIT_NS;
	tell_traits(recorder, member, process, method->traits);
	return 0;
}

static int ask(struct recorder *recorder, const struct member *member, const struct visit *visit,
	       struct inquiry *inquiry, struct error *err)
{
	struct process *process = visit->state;
	int status;

	*inquiry = inquiry_about(&member->ruby, RPROF_ASK_METHOD, recorder->event->argument);
	memcpy(inquiry->question.memo, process->memo, sizeof(process->memo));
	if (is_watched(recorder, visit))
		inquiry->question.address = process->call;
	inquiry->question.jit = member->chart->map->jit;
	if (is_being_compiled(recorder, member))
		process->next_jit_ns = 0;
	if (!process->warned_of_jit &&
	    (now_ns() >= process->next_jit_ns || recorder->roster->finishing))
		inquiry->question.flags = RPROF_METHOD_JIT;
	status = inspector_ask(&recorder->rig->inspector, inquiry, err);
	if (status == METHOD_NO_TABLES)
		return fail(err, "not seen in pid %d, whose layout lacks the tables of a class",
			    member->ruby.pid);
	memcpy(process->memo, inquiry->answer.method.memo, sizeof(process->memo));
	return status;
}

static int look(struct recorder *recorder, const struct member *member, const struct visit *visit,
		const struct inquiry *inquiry, struct error *err)
{
	const enum method_status status = inquiry->answer.status;
	struct state *state = recorder->state;
	struct process *process = visit->state;

	if (status == METHOD_UNREADABLE)
		return 0;
	if (process->call && inquiry->answer.method.call != process->call) {
		start_over(recorder, member, visit, status != METHOD_FOUND);
		if (status != METHOD_FOUND)
			process->call = 0;
	}
	if (status == METHOD_FOUND)
		return keep_watching(recorder, member, visit, inquiry, err);

	fail(&state->missing, "in pid %d, %s", member->ruby.pid, inquiry->text);
	/* A process that has just started has yet to load its code. */
	if (status == METHOD_NO_CODE ||
	    (status == METHOD_MISSING && !recorder->roster->started_ns &&
	     recorder->rig->config->pids.count)) {
		*err = state->missing;
		return -1;
	}
	return 0;
}

static uint64_t next_wait(const struct member *member, const struct process *process,
			  uint64_t start)
{
	const uint64_t now = now_ns(), busy = (now - start) * WAIT_PER_LOOK;
	uint64_t wait = MIN_WAIT_NS + (now - process->since_ns) / AGE_PER_WAIT;

	if (process->call && process->ways.armings > 1)
		wait = WATCHED_WAIT_NS;
	else if (process->call || wait > MAX_WAIT_NS)
		wait = MAX_WAIT_NS;
	/* A JIT has read the bytecode, and its code is about to be there. */
	if (process->call && MIN_WAIT_NS + now - member->stirred_ns < wait)
		return MIN_WAIT_NS + now - member->stirred_ns;
	return wait > busy ? wait : busy;
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	struct process *process = visit->state;
	const uint64_t start = now_ns();
	struct inquiry inquiry;
	int ret;

	if (!visit->count)
		process->since_ns = start;
	if (ask(recorder, member, visit, &inquiry, err) < 0)
		return -1;
	ret = look(recorder, member, visit, &inquiry, err);
	visit->next_ns = now_ns() + next_wait(member, process, start);
	return ret;
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	const struct state *state = recorder->state;

	calls_settle(recorder, time_ns, last);
	if (last && !state->found && state->missing.text[0])
		recorder_notice(recorder, "never found, so no call was seen: at the last look %s",
				state->missing.text);
	else if (last && !state->found)
		recorder_notice(recorder,
				"never found, so no call was seen: no Ruby ran for long enough");
	else if (last && !recorder->tally->records && !recorder->event->nr_conditions &&
		 !recorder->event->slower_than_ns)
		recorder_notice(
			recorder,
			"no call was seen: there was none, or it was redefined just before its process ended");
}

const struct event_type method_event = {
	.name = "method",
	.argument = "CLASS#NAME",
	.watches = true,
	.has_args = true,
	.args_are_objects = true,
	.treatment = RPROF_TREAT_CALLS,
	.check = method_check_name,
	.arm = arm,
	.tend = tend,
	.visit_size = sizeof(struct process),
	.settle = settle,
};
