/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Says what each thread of a survey waits for, and finds the threads that wait for each other. */
#ifndef RPROF_SESSION_WAITS_H
#define RPROF_SESSION_WAITS_H

#include "session/survey.h"

struct waiter {
	char *what; /* NULL for a thread that does not wait */
	const struct surveyed_thread *on; /* the thread that alone can end the wait, or NULL */
};

/* After survey_wait(). The caller frees the text. */
struct waiter waits_describe(struct survey *survey, const struct surveyed_thread *thread);

/*
 * Given a waiter for each thread: if thread @first is the first of a cycle that still holds,
 * describes that. The caller frees the text.
 */
char *waits_deadlock(struct survey *survey, const struct waiter *waiters, size_t first);

#endif
