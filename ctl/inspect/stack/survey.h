/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Looks at the threads of a process from outside, without pausing it and without the module. */
#ifndef RPROF_INSPECT_STACK_SURVEY_H
#define RPROF_INSPECT_STACK_SURVEY_H

#include "inspect/ruby/ruby.h"
#include "inspect/stack/walker.h"
#include "lib/proc.h"
#include "ruby/wait.h"

/* The target changes while it is read, so some reads are tried this often. */
#define SURVEY_ATTEMPTS 32

struct surveyed_thread {
	u64 address;
	pid_t tid; /* 0 for a parked M:N thread */
	char name[RPROF_MAX_THREAD_NAME + 8];
	size_t name_len;

	/* Set by survey_wait(). */
	enum rprof_wait wait; /* RPROF_WAIT_NONE for a thread that is on a CPU, or wants one */
	struct proc_call call;
};

struct survey {
	const struct ruby *ruby;
	struct rprof_memory *memory;
	struct rprof_reader reader;
	struct surveyed_thread *threads;
	size_t count;
};

enum survey_status {
	SURVEY_OK,
	SURVEY_OVER, /* the process is exiting, has called exec, or only borrows its parent's memory */
	SURVEY_FAILED,
};

/* Lists the threads, and explains any status but the first. In each case, close the survey. */
enum survey_status survey_open(struct survey *survey, const struct ruby *ruby, struct error *err);
void survey_close(struct survey *survey);

/* The survey's reader, which has forgotten what it read before. */
struct rprof_reader *survey_read(struct survey *survey);

/* Finds what @thread waits for now. Needs rprof_knows_waits(). */
void survey_wait(struct survey *survey, struct surveyed_thread *thread);

#endif
