// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event method:NAME. Each process is looked at again and again, since its methods change. */
#include <stdlib.h>

#include "control/collect/collector.h"
#include "control/event/watch.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/method.h"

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

#define JIT_WARNING "calls are not seen once a JIT has compiled the method"

struct state {
	uint32_t generation; /* counts how often all watchpoints were taken down */
	bool found;
	struct error missing; /* why not, in the latest process that lacked it */
};

struct process {
	struct method_memo memo;
	uint64_t since_ns;
	u64 call; /* the word that is watched, or 0 */
	uint32_t generation;
	uint32_t armings;
	uint64_t next_jit_ns;
	bool warned_of_jit;
};

static int check(const struct event *event, struct error *err)
{
	return method_check_name(event->argument, err);
}

static int arm(struct recorder *recorder, struct error *err)
{
	recorder->state = xzalloc(sizeof(struct state));
	return watch_try(recorder, err);
}

static double unseen_ms(const struct recorder *recorder, const struct visit *visit)
{
	const uint64_t since = visit->count ? visit->last_ns :
					      recorder->collector->targets->roster.unseen_since_ns;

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
	link_disarm_event(recorder->link, recorder->event->index);
	state->generation++;
	roster_recall(&recorder->collector->targets->roster, recorder);
}

static int watch(struct recorder *recorder, struct rprof_reader *r, const struct member *member,
		 const struct method *method, struct error *err)
{
	struct rprof_method description;
	const struct source source = {
		.type = RPROF_SOURCE_METHOD,
		.address = method->call,
		.extra_type = RPROF_ATTR_METHOD,
		.extra = &description,
		.extra_size = sizeof(description),
	};

	if (!method_describe(r, &member->ruby, method, &description))
		return fail(
			err,
			"not seen in pid %d, whose interpreter is not direct-threaded; use a Ruby built by gcc or clang",
			member->ruby.pid);
	return watch_arm(recorder, member, source, err);
}

static int keep_watching(struct recorder *recorder, struct rprof_reader *r,
			 const struct member *member, const struct visit *visit,
			 const struct method *method, struct error *err)
{
	struct state *state = recorder->state;
	struct process *process = visit->state;
	const struct roster *roster = &recorder->collector->targets->roster;
	const bool is_new = !process->call;

	state->found = true;
	if (method->call != process->call || process->generation != state->generation ||
	    !visit->count)
		process->armings = 0;
	if (process->armings < 2 && watch(recorder, r, member, method, err))
		return -1;
	process->armings++;
	process->generation = state->generation;
	process->call = method->call;

	if (is_new && roster->started_ns)
		recorder_notice(
			recorder,
			"found in pid %d, and watched from now on; calls of the last %.0f ms are not seen",
			member->ruby.pid, unseen_ms(recorder, visit));
	if (method->owner[0])
		recorder_notice(recorder,
				"defined by %s, so its calls on any receiver are recorded",
				method->owner);
	if (process->warned_of_jit || (now_ns() < process->next_jit_ns && !roster->finishing))
		return 0;
	process->next_jit_ns = now_ns() + JIT_WAIT_NS;
	if (method_may_be_compiled(r, &member->ruby)) {
		process->warned_of_jit = true;
		recorder_notice(recorder,
				"pid %d runs generated code, and " JIT_WARNING
				"; to see them all, run Ruby without a JIT",
				member->ruby.pid);
	}
	return 0;
}

static int look(struct recorder *recorder, struct rprof_reader *r, const struct member *member,
		const struct visit *visit, struct error *err)
{
	const struct targets *targets = recorder->collector->targets;
	struct state *state = recorder->state;
	struct process *process = visit->state;
	struct method method;
	struct error why;
	const enum method_status status = method_find(r, &member->ruby, recorder->event->argument,
						      &process->memo, &method, &why);

	if (status == METHOD_UNREADABLE)
		return 0;
	if (process->call && method.call != process->call) {
		start_over(recorder, member, visit, status != METHOD_FOUND);
		if (status != METHOD_FOUND)
			process->call = 0;
	}
	if (status == METHOD_FOUND)
		return keep_watching(recorder, r, member, visit, &method, err);

	fail(&state->missing, "in pid %d, %s", member->ruby.pid, why.text);
	/* A process that has just started has yet to load its code. */
	if (status == METHOD_NO_BYTECODE ||
	    (status == METHOD_MISSING && !targets->roster.started_ns &&
	     targets->config->pids.count)) {
		*err = state->missing;
		return -1;
	}
	return 0;
}

static uint64_t next_wait(const struct process *process, uint64_t start)
{
	const uint64_t now = now_ns(), busy = (now - start) * WAIT_PER_LOOK;
	uint64_t wait = MIN_WAIT_NS + (now - process->since_ns) / AGE_PER_WAIT;

	if (process->call && process->armings > 1)
		wait = WATCHED_WAIT_NS;
	else if (process->call || wait > MAX_WAIT_NS)
		wait = MAX_WAIT_NS;
	return wait > busy ? wait : busy;
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	struct process *process = visit->state;
	const uint64_t start = now_ns();
	struct rprof_memory *memory;
	struct rprof_reader reader;
	int ret;

	if (!method_can_find(&member->ruby))
		return fail(err, "not seen in pid %d, whose layout lacks the tables of a class",
			    member->ruby.pid);
	memory = memory_open(member->ruby.pid);
	if (!memory)
		return 0;
	if (!visit->count)
		process->since_ns = start;

	reader = memory_reader(memory, &member->ruby.vm);
	ret = look(recorder, &reader, member, visit, err);
	memory_close(memory);
	visit->next_ns = now_ns() + next_wait(process, start);
	return ret;
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	const struct state *state = recorder->state;

	if (last && !state->found)
		recorder_notice(recorder, "never found, so no call was seen: %s",
				state->missing.text[0] ? state->missing.text :
							 "no Ruby ran for long enough");
	else if (last && !recorder->records && !recorder->event->nr_conditions)
		recorder_notice(
			recorder,
			"no call was seen: there was none, or a JIT ran it, or it was redefined just before its process ended");
}

static void release(struct recorder *recorder)
{
	free(recorder->state);
}

static const char *support(const struct ruby *ruby)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	bool jit = false;

	if (memory && method_can_find(ruby)) {
		struct rprof_reader reader = memory_reader(memory, &ruby->vm);

		jit = method_may_be_compiled(&reader, ruby);
	}
	memory_close(memory);
	if (!method_can_find(ruby))
		return "no: this layout lacks the tables of a class";
	return jit ? "works, but " JIT_WARNING ", and this process runs generated code" : "works";
}

const struct event_type method_event = {
	.name = "method",
	.argument = "CLASS#NAME",
	.watches = true,
	.untimed =
		"a method can leave by any of many instructions, or by an exception, and a thread has four watchpoints; use -e wall --if 'within(\"Foo#bar\")'",
	.check = check,
	.arm = arm,
	.tend = tend,
	.visit_size = sizeof(struct process),
	.settle = settle,
	.release = release,
	.support = support,
};
