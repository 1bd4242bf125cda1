// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads from a thread's own state what it waits for. */
#include <asm/unistd.h>

#include "core/wait.h"

/* The end of a list that loops. A thread that has just got in line is last, and found at once. */
#define MAX_QUEUE 4096

#define TEXT(string)                             \
	{                                        \
		RPROF_FIELD_TEXT, .text = string \
	}

const struct rprof_field rprof_wait_fields[RPROF_NR_WAITS][RPROF_NR_WAIT_FIELDS] = {
	[RPROF_WAIT_NONE] = { TEXT("running"), { .kind = RPROF_FIELD_NIL } },
	[RPROF_WAIT_CPU] = { TEXT("preempted"), { .kind = RPROF_FIELD_NIL } },
	[RPROF_WAIT_GVL] = { TEXT("gvl"), { .kind = RPROF_FIELD_NIL } },
	[RPROF_WAIT_LOCK] = { TEXT("blocked"), TEXT("lock") },
	[RPROF_WAIT_IO] = { TEXT("blocked"), TEXT("io") },
	[RPROF_WAIT_SLEEP] = { TEXT("blocked"), TEXT("sleep") },
};

bool rprof_knows_waits(const struct rprof_layout *l)
{
	return l->thread_status_bit != RPROF_ABSENT && l->thread_region != RPROF_ABSENT &&
	       l->thread_mutex != RPROF_ABSENT && l->thread_gvl_node != RPROF_ABSENT &&
	       l->gvl_queue != RPROF_ABSENT &&
	       (l->vm_gvl != RPROF_ABSENT || l->ractor_gvl != RPROF_ABSENT);
}

u64 rprof_gvl_of(struct rprof_reader *r, u64 thread)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->ractor_gvl == RPROF_ABSENT)
		return r->vm->vm + l->vm_gvl;
	return rprof_word(r, thread + l->thread_ractor) + l->ractor_gvl;
}

/* See thread_sched_to_waiting_until_wakeup() in thread_pthread.c. */
bool rprof_may_be_queued(struct rprof_reader *r, u64 thread)
{
	return r->vm->habits & RPROF_HABIT_SILENT_QUEUE &&
	       rprof_thread_status(r, thread) != RPROF_THREAD_RUNNABLE &&
	       !rprof_word(r, thread + r->vm->layout.thread_region);
}

/* Up to Ruby 3.2 the node serves another list too, so being linked proves nothing. */
static bool is_in_line(struct rprof_reader *r, u64 thread, u64 gvl)
{
	const u64 own = thread + r->vm->layout.thread_gvl_node;
	const u64 head = gvl + r->vm->layout.gvl_queue;
	u64 node = rprof_word(r, own);
	int i;

	for (i = 0; i < MAX_QUEUE && node && node != own && node != head; i++)
		node = rprof_word(r, node);
	return node == head;
}

enum rprof_wait rprof_wait_of(struct rprof_reader *r, u64 thread, long nr, u64 arg)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 gvl = rprof_gvl_of(r, thread);

	/* While it yields, a thread waits on a part of the GVL itself; see gvl_yield(). */
	if (is_in_line(r, thread, gvl) || (nr == __NR_futex && arg - gvl < l->gvl_sizeof))
		return RPROF_WAIT_GVL;
	if (rprof_word(r, thread + l->thread_mutex))
		return RPROF_WAIT_LOCK;

	/* Ruby sleeps in ppoll() too, but outside a blocking region. */
	if (!rprof_word(r, thread + l->thread_region) &&
	    rprof_thread_status(r, thread) != RPROF_THREAD_RUNNABLE)
		return RPROF_WAIT_SLEEP;
	if (nr == __NR_nanosleep || nr == __NR_clock_nanosleep)
		return RPROF_WAIT_SLEEP;
	return nr == __NR_futex ? RPROF_WAIT_LOCK : RPROF_WAIT_IO;
}
