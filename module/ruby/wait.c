// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads from a thread's own state what it waits for. */
#include <asm/unistd.h>

#include "ruby/frame.h"
#include "ruby/owner.h"
#include "ruby/wait.h"

/* A thread that has just got in line is last, and found at once. */
#define MAX_QUEUE 16

/*
 * Threads that wait for children at one time, up to Ruby 3.2. One that has just begun to is found
 * first, and one beyond this seems to sleep.
 */
#define MAX_AWAITED 512

/* The ec in a struct waitpid_state, which starts with its node; see process.c of Ruby 3.2. */
#define WAITPID_STATE_EC 16

/* thread_sched_waiting_io_read and _write, from thread_pthread.h. */
#define PARKED_FOR_IO 0x0a

#define MAX_OWNER 32

#define TEXT(string)                             \
	{                                        \
		RPROF_FIELD_TEXT, .text = string \
	}

const struct rprof_field rprof_wait_fields[RPROF_NR_WAITS][RPROF_NR_WAIT_FIELDS] = {
#define STATE(wait, word) { TEXT(word), { .kind = RPROF_FIELD_NIL } },
#define BLOCKED(wait, word) { TEXT("blocked"), TEXT(word) },
#include <rprof/wait_kinds.h>
};

bool rprof_knows_waits(const struct rprof_layout *l)
{
	return l->thread_status_bit != RPROF_ABSENT && l->thread_region != RPROF_ABSENT &&
	       l->thread_mutex != RPROF_ABSENT && l->thread_gvl_node != RPROF_ABSENT &&
	       l->gvl_queue != RPROF_ABSENT &&
	       (l->vm_gvl != RPROF_ABSENT || l->ractor_gvl != RPROF_ABSENT);
}

/* See thread_sched_to_waiting_until_wakeup() in thread_pthread.c. */
bool rprof_may_be_queued(struct rprof_reader *r, u64 thread)
{
	return r->vm->habits & RPROF_HABIT_SILENT_QUEUE &&
	       rprof_thread_status(r, thread) != RPROF_THREAD_RUNNABLE &&
	       !rprof_word(r, thread + r->vm->layout.thread_region);
}

/*
 * Up to Ruby 3.2 the node also links the few threads that are being interrupted in a system call,
 * so being linked proves nothing.
 */
static bool is_in_line(struct rprof_reader *r, u64 thread, u64 gvl, long nr)
{
	const u64 own = thread + r->vm->layout.thread_gvl_node;
	const u64 head = gvl + r->vm->layout.gvl_queue;
	u64 node = rprof_word(r, own);
	int i;

	for (i = 0; node && node != own && node != head; i++) {
		if (i == MAX_QUEUE)
			return nr == __NR_futex || nr < 0;
		node = rprof_word(r, node);
	}
	return node == head;
}

static u64 ec_of(struct rprof_reader *r, u64 thread)
{
	return rprof_word(r, thread + r->vm->layout.thread_ec);
}

/* 0 for a thread without frames. */
static u64 innermost_ep(struct rprof_reader *r, u64 thread)
{
	const struct rprof_stack stack = rprof_stack(r, ec_of(r, thread));

	return stack.cfp < stack.end ? rprof_word(r, stack.cfp + r->vm->layout.cfp_ep) : 0;
}

struct owner_name {
	u64 words[RPROF_WORDS(MAX_OWNER) + 1];
};

/* Of the class whose method runs with this @ep. Empty if there is none, or it is long. */
static struct owner_name owner_at(struct rprof_reader *r, u64 ep)
{
	const u64 cme = ep ? rprof_cme(r, ep) : 0;
	struct owner_name owner = {};
	struct rprof_bytes bytes = {};
	u64 name = 0;

	if (cme > RPROF_CME_UNKNOWN)
		name = rprof_owner(r, rprof_word(r, cme + r->vm->layout.me_owner)).name;
	if (name)
		bytes = rprof_string(r, name);
	if (bytes.len && bytes.len <= MAX_OWNER)
		rprof_read_bytes(r, owner.words, bytes.address, bytes.len);
	return owner;
}

bool rprof_runs_method_of(struct rprof_reader *r, u64 ep, const char *const *owners)
{
	const struct owner_name owner = owner_at(r, ep);

	return rprof_is_listed(owners, (const char *)owner.words);
}

bool rprof_is_in_method_of(struct rprof_reader *r, u64 thread, const char *const *owners)
{
	return rprof_runs_method_of(r, innermost_ep(r, thread), owners);
}

static bool is_awaiting(struct rprof_reader *r, u64 ec, u32 list)
{
	const u64 head = r->vm->vm + list;
	u64 node = list == RPROF_ABSENT ? 0 : rprof_word(r, head);
	int i;

	for (i = 0; i < MAX_AWAITED && node && node != head; i++, node = rprof_word(r, node))
		if (rprof_word(r, node + WAITPID_STATE_EC) == ec)
			return true;
	return false;
}

/* Nothing else puts a thread to sleep in the middle of its bytecode, or in Module#const_get. */
static bool awaits_constant(struct rprof_reader *r, u64 thread)
{
	static const char *const module[] = { "Module", NULL };
	const u64 ep = innermost_ep(r, thread);

	if (ep && !(rprof_word(r, ep) & VM_FRAME_FLAG_CFRAME))
		return !r->failure;
	return rprof_is_in_method_of(r, thread, module);
}

/* Ruby has put the thread to sleep, but perhaps only as a means. */
static enum rprof_wait sleep_of(struct rprof_reader *r, u64 thread, enum rprof_thread_status status)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->thread_parked_for != RPROF_ABSENT &&
	    rprof_int(r, thread + l->thread_parked_for) & PARKED_FOR_IO)
		return RPROF_WAIT_PARKED;
	if (status == RPROF_THREAD_STOPPED) {
		const u64 ec = ec_of(r, thread);

		if (is_awaiting(r, ec, l->vm_awaited_pids) ||
		    is_awaiting(r, ec, l->vm_awaited_groups))
			return RPROF_WAIT_CHILD;
	} else if (r->vm->habits & RPROF_HABIT_SLEEPY_AUTOLOAD && awaits_constant(r, thread)) {
		return RPROF_WAIT_AUTOLOAD;
	}
	return RPROF_WAIT_SLEEP;
}

/* From Ruby 3.3 a native thread of its own asks the resolver; see rb_getaddrinfo(). */
static enum rprof_wait futex_of(struct rprof_reader *r, u64 thread)
{
	static const char *const sockets[] = { "Addrinfo",  "BasicSocket", "IPSocket",
					       "Socket",    "SOCKSSocket", "TCPServer",
					       "TCPSocket", "UDPSocket",   NULL };
	static const char *const ractors[] = { "Ractor", "Ractor::Port", NULL };
	const struct owner_name owner = owner_at(r, innermost_ep(r, thread));

	if (rprof_is_listed(sockets, (const char *)owner.words))
		return RPROF_WAIT_RESOLVER;
	return rprof_is_listed(ractors, (const char *)owner.words) ? RPROF_WAIT_RACTOR :
								     RPROF_WAIT_LOCK;
}

enum rprof_wait rprof_wait_of(struct rprof_reader *r, u64 thread, long nr, u64 arg)
{
	const struct rprof_layout *l = &r->vm->layout;
	const enum rprof_thread_status status = rprof_thread_status(r, thread);
	const u64 gvl = rprof_gvl_of(rprof_slow_chain(r), thread);

	/* While it yields, a thread waits on a part of the GVL itself; see gvl_yield(). */
	if (is_in_line(r, thread, gvl, nr) || (nr == __NR_futex && arg - gvl < l->gvl_sizeof))
		return RPROF_WAIT_GVL;
	if (rprof_word(r, thread + l->thread_mutex))
		return RPROF_WAIT_LOCK;

	/* Ruby sleeps in ppoll() too, but outside a blocking region. */
	if (!rprof_word(r, thread + l->thread_region) && status != RPROF_THREAD_RUNNABLE)
		return sleep_of(r, thread, status);
	if (nr == __NR_nanosleep || nr == __NR_clock_nanosleep)
		return RPROF_WAIT_SLEEP;
	return nr == __NR_futex ? futex_of(r, thread) : RPROF_WAIT_IO;
}
