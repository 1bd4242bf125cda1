/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells wall of the threads that no context switch has shown yet, such as those asleep all along. */
#ifndef RPROF_INSPECT_STACK_SLEEPERS_H
#define RPROF_INSPECT_STACK_SLEEPERS_H

#include "inspect/stack/survey.h"

struct sleepers_query {
	const struct rprof_question *question;
	const uint32_t *tids; /* in order */
	const struct rprof_program *program;
	const struct rprof_frameworks *frameworks; /* or NULL */
};

/*
 * Answers RPROF_ASK_SLEEPERS: writes the records that the module would have made, had each thread
 * just left or got a CPU, or had each that is parked just parked. A frame's name is written once in
 * the life of the program.
 */
int sleepers_write(const struct ruby *ruby, const struct sleepers_query *query, FILE *out,
		   struct rprof_answer *answer, struct error *err);

#endif
