// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads what is parked: fibers, and M:N threads, which wait while their native thread goes on.
 *
 * Only its scheduler knows what a fiber waits for, and each keeps that in its own way. But all have
 * the same hooks, and the one that Ruby called is still on the fiber's stack; see scheduler.c.
 */
#include "ruby/frame.h"
#include "ruby/park.h"

/* struct coroutine_context, from coroutine/PROCESSOR/Context.h. */
#define COROUTINE_ARGUMENT 8

/* A hook leaves its fiber within ten frames or so. */
#define HOOK_FRAMES 32
/* A scheduler's own method, such as Async's transfer, does so at once or through a selector. */
#define HANDOVER_FRAMES 4

#define MAX_HOOK_NAME 24

/* Each name is a prefix. */
static const struct {
	char name[MAX_HOOK_NAME];
	enum rprof_wait wait;
} hooks[] = {
	{ "io_", RPROF_WAIT_PARKED },
	{ "kernel_sleep", RPROF_WAIT_SLEEP },
	{ "process_wait", RPROF_WAIT_CHILD },
	{ "address_resolve", RPROF_WAIT_RESOLVER },
	{ "blocking_operation_wait", RPROF_WAIT_IO },
	{},
};

/* The argument of a native thread's own coroutine is never written, so it may be anything. */
u64 rprof_thread_on(struct rprof_reader *r, u64 coroutine)
{
	u64 thread;

	if (r->vm->layout.thread_coroutine == RPROF_ABSENT)
		return 0;
	thread = rprof_word(r, coroutine + COROUTINE_ARGUMENT);
	if (thread && rprof_coroutine_of(rprof_slow_chain(r), thread) != coroutine)
		thread = 0;
	return rprof_recover(r) ? 0 : thread;
}

bool rprof_newest_is_mn(struct rprof_reader *r)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 ractor, head, last;

	if (l->thread_coroutine == RPROF_ABSENT)
		return false;
	head = r->vm->vm + l->vm_ractors;
	last = rprof_load(r, head + LIST_NODE_PREV);
	if (last == head)
		return false;
	ractor = last - l->ractor_node;
	head = ractor + l->ractor_threads;
	last = rprof_load(r, head + LIST_NODE_PREV);
	return last != head && rprof_coroutine_of(rprof_slow_chain(r), last - l->thread_node);
}

/* RPROF_WAIT_FIBER stands for the hook "block", which serves several kinds of wait. */
static enum rprof_wait wait_of_hook(struct rprof_reader *r, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 cme = rprof_cme(r, rprof_word(r, cfp + l->cfp_ep));
	u64 words[RPROF_WORDS(MAX_HOOK_NAME) + 1] = {}, id;
	const char *name = (const char *)words;
	struct rprof_bytes bytes;
	size_t i;

	if (cme <= RPROF_CME_UNKNOWN)
		return RPROF_WAIT_NONE;
	id = rprof_word(r, rprof_word(r, cme + l->me_def) + l->def_id);
	bytes = rprof_string(r, rprof_symbol_name(r, rprof_id_serial(id)));
	rprof_read_bytes(r, words, bytes.address, min_t(u64, bytes.len, MAX_HOOK_NAME));

	for (i = 0; hooks[i].wait; i++)
		if (!strncmp(name, hooks[i].name, strlen(hooks[i].name)))
			return hooks[i].wait;
	return strcmp(name, "block") ? RPROF_WAIT_NONE : RPROF_WAIT_FIBER;
}

static bool is_called_by(struct rprof_reader *r, u64 cfp, const char *const *owners)
{
	const struct rprof_layout *l = &r->vm->layout;

	return rprof_runs_method_of(r, rprof_word(r, cfp + l->cfp_sizeof + l->cfp_ep), owners);
}

struct rprof_fiber_wait rprof_fiber_wait(struct rprof_reader *r, u64 ec)
{
	static const char *const locks[] = { "Thread::Mutex", "Monitor", NULL };
	/* Up to Ruby 3.4 the second waits through Mutex#sleep. */
	static const char *const conditions[] = { "Thread::Mutex", "Thread::ConditionVariable",
						  NULL };
	const struct rprof_layout *l = &r->vm->layout;
	const u64 thread = rprof_word(r, ec + l->ec_thread);
	const u64 scheduler = rprof_scheduler_of(rprof_slow_chain(r), thread);
	struct rprof_fiber_wait found = {};
	struct rprof_stack stack;
	int i;

	/* A thread's first fiber runs the scheduler's loop, and waits only for the others to run. */
	if (!scheduler ||
	    rprof_word(r, ec + l->ec_fiber) == rprof_word(r, thread + l->thread_root_fiber))
		return found;

	stack = rprof_stack(r, ec);
	for (i = 0; i < HOOK_FRAMES && stack.cfp < stack.end; i++, stack.cfp += l->cfp_sizeof) {
		enum rprof_wait wait;

		if (rprof_load(r, stack.cfp + l->cfp_self) != scheduler)
			continue;
		wait = wait_of_hook(r, stack.cfp);
		if (wait == RPROF_WAIT_FIBER) {
			/* Another hook may have called it, so the search goes on. */
			found.wait = is_called_by(r, stack.cfp, locks) ? RPROF_WAIT_LOCK : wait;
			found.hook = stack.cfp;
		} else if (wait == RPROF_WAIT_SLEEP && is_called_by(r, stack.cfp, conditions)) {
			return (struct rprof_fiber_wait){ RPROF_WAIT_FIBER, stack.cfp };
		} else if (wait != RPROF_WAIT_NONE) {
			return (struct rprof_fiber_wait){ wait, stack.cfp };
		} else if (!found.wait && i < HANDOVER_FRAMES) {
			found.wait = RPROF_WAIT_FIBER;
		}
	}
	return found;
}
