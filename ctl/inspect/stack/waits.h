/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Says what each thread of a survey waits for, and finds the threads that wait for each other. */
#ifndef RPROF_INSPECT_STACK_WAITS_H
#define RPROF_INSPECT_STACK_WAITS_H

#include "inspect/stack/survey.h"

struct waiter {
	char *what; /* NULL for a thread that does not wait */
	const struct surveyed_thread *on; /* the thread that alone can end the wait, or NULL */
};

struct waits;

struct waits *waits_new(struct survey *survey);
void waits_free(struct waits *waits);

/* After survey_wait(). The caller frees the text. */
struct waiter waits_describe(struct waits *waits, const struct surveyed_thread *thread);

/* Given a waiter for each thread, writes a notice for each cycle that still holds. */
void waits_note_deadlocks(struct waits *waits, const struct waiter *waiters,
			  struct capture_writer *writer);

#endif
